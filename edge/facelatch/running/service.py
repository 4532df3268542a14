"""The running door: one process, and four threads that cannot hold each other up.

The caller's thread reads the inputs and drives the pins, a hundred times a second. The
`CameraWorker` works the camera and the models, the `LogWriter` the disk and the `Printer` the terminal.
Any of them may hang; the relay still drops on time, and the exit button and fire input still work.
"""

import threading
import time
from importlib.metadata import version
from typing import Any

from facelatch.core.events import Event
from facelatch.core.signals import Cue
from facelatch.devices import service_manager, status_socket
from facelatch.devices.camera import Camera
from facelatch.devices.clock import WallClock
from facelatch.devices.wiring import Wiring
from facelatch.errors import FacelatchError
from facelatch.running.camera_worker import CameraWorker
from facelatch.running.controller import Controller
from facelatch.running.health import Clock, Report
from facelatch.running.log_writer import LogWriter
from facelatch.running.printer import Printer
from facelatch.store.config import Config
from facelatch.store.door_notes import DoorNotes
from facelatch.store.unit import Storage

HUNG_S = 60.0  # longer than the camera's back-off, or than loading a pack on a slow board
_TICK_S = 0.01
_FEED_EVERY_S = 1.0
_SHOW_SYNC_S = 5.0
_LAST_WORDS_S = 3.0


class Service:
    def __init__(
        self,
        storage: Storage,
        config: Config,
        wiring: Wiring,
        camera: Camera,
        show: Report,
        clock: Clock = time.monotonic,
    ) -> None:
        self._state, wall = storage.folder, WallClock(storage.folder)
        self._log_writer, self._printer = LogWriter(self._state, wall), Printer(show)
        (notes := DoorNotes(self._state)).keep_relay(config.pins.relay)
        self._controller = Controller(
            config.door, wiring, clock, wall.now, self._report, notes.strikes()
        )
        self._camera_worker = CameraWorker(storage, config, camera, self._controller)
        self._stopping = self._played_out = False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        stop_watching, done = threading.Event(), threading.Event()
        camera_worker = threading.Thread(target=self._watch, args=[stop_watching], daemon=True)
        log_writer = threading.Thread(
            target=self._log_writer.run, args=(self._controller, done), daemon=True
        )
        printer = threading.Thread(target=self._printer.run, args=[done], daemon=True)
        self._log_writer.log("started", f"Facelatch {version('facelatch')}")
        try:
            for thread in log_writer, printer, camera_worker:
                thread.start()
            with status_socket.serving(self._state, self._answer):
                service_manager.notify("READY=1")
                self._keep_door(camera_worker, log_writer)
        finally:
            self._controller.shut()
            service_manager.notify("STOPPING=1")
            stop_watching.set()
            camera_worker.join(_LAST_WORDS_S)  # first, as it reports the visit that was cut short
            self._log_writer.log("stopped", "")
            done.set()
            for thread in log_writer, printer:
                thread.join(_LAST_WORDS_S)

    def _report(self, event: Event) -> None:
        self._log_writer.report(event)
        self._printer.report(event)

    def _watch(self, done: threading.Event) -> None:
        self._camera_worker.run(done)
        self._played_out = True

    def _keep_door(self, camera_worker: threading.Thread, log_writer: threading.Thread) -> None:
        fed_t = float("-inf")
        while not self._stopping:
            self._controller.tick()
            self._controller.health.set("output", self._printer.trouble)
            watching = camera_worker.is_alive()
            if self._played_out and self._controller.door.relock_t is None:
                return
            if not (log_writer.is_alive() and (watching or self._played_out)):
                raise FacelatchError("Part of the door has crashed. Start it again.")
            if (now := time.monotonic()) - fed_t >= _FEED_EVERY_S and not self._hung():
                service_manager.notify("WATCHDOG=1")
                fed_t = now
            time.sleep(_TICK_S)

    def _hung(self) -> bool:
        return time.monotonic() - self._camera_worker.alive_t > HUNG_S

    def _answer(self, request: str) -> dict[str, Any]:
        controller, loop = self._controller, self._camera_worker.pipeline
        cues = {status_socket.SYNCED: Cue.SYNCED, status_socket.SYNC_FAILED: Cue.SYNC_FAILED}
        if request in cues:
            controller.show(cues[request], _SHOW_SYNC_S)
        troubles = {part: why for part, why in controller.health.troubles.copy().items() if why}
        if self._hung():
            troubles["vision"] = "The camera or a model has hung. Restart the door."
        roster = controller.roster
        return {
            "unlocked": controller.door.released,
            "state": loop.attempt.state if loop else None,
            "paused": controller.lockout.active,
            "alarms": sorted(controller.door.alarms),
            "people": len(roster.names) if roster else 0,
            "pack": self._camera_worker.pack_id,
            "troubles": troubles,
        }
