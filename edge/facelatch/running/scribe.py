"""The thread that touches the disk and the terminal, so that nothing else has to."""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from facelatch.core.events import ClockChange, Event, LampChange, Prompt, StateChange
from facelatch.core.pause import FAILURES
from facelatch.devices.clock import WallClock
from facelatch.running.controller import Controller, Report
from facelatch.running.health import Health
from facelatch.store.audit import Entry, LogError, record
from facelatch.store.files import write_whole

_FAILURES_FILE = "failures"
_MOST_WAITING = 50_000  # days of events, for a disk that is full or stuck
_EVERY_S = 0.05
_CHORES_EVERY_S = 2.0
_JUMP_S = 2.0


def stored_failures(state: Path) -> int:
    try:
        return min(int((state / _FAILURES_FILE).read_bytes()), FAILURES)
    except (OSError, ValueError):
        return 0


class Scribe:
    def __init__(self, state: Path, wall: WallClock, show: Report) -> None:
        self._state, self._wall, self._show = state, wall, show
        self._to_show: deque[Event] = deque(maxlen=_MOST_WAITING)
        self._to_log: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._batch: list[Entry] = []
        self._failures = stored_failures(state)

    def report(self, event: Event) -> None:
        """Never waits."""
        self._to_show.append(event)
        if not isinstance(event, StateChange | Prompt | LampChange):
            fields = {k: v for k, v in vars(event).items() if k not in ("t", "person")}
            detail = ", ".join(
                f"{name}={value}" for name, value in fields.items() if value is not None
            )
            self.log(event.name, detail, getattr(event, "person", None))

    def log(self, event: str, detail: str, person: str | None = None) -> None:
        self._to_log.append(Entry(time.time(), self._wall.now() is not None, event, person, detail))

    def run(self, controller: Controller, health: Health, stop: threading.Event) -> None:
        chores_t, stopping = float("-inf"), False
        while not stopping:
            stopping = stop.wait(_EVERY_S)
            if due := stopping or time.monotonic() - chores_t >= _CHORES_EVERY_S:
                chores_t = time.monotonic()
                if abs(jump_s := self._wall.refresh()) >= _JUMP_S:
                    self.report(ClockChange(controller.clock(), round(jump_s)))
                health.set("clock", self._wall.doubt)
            if due or not health.troubles.get("log"):
                self._write(controller.pause.failures, health)
            while self._to_show:
                with suppress(OSError):  # a closed terminal is no reason to stop logging
                    self._show(self._to_show.popleft())

    def _write(self, failures: int, health: Health) -> None:
        try:
            while self._batch or self._to_log:
                self._batch = self._batch or [
                    self._to_log.popleft() for _ in range(len(self._to_log))
                ]
                record(self._state, self._batch)
                self._batch = []
                health.set("log", None)  # which is one more event to write
            if failures != self._failures:
                write_whole(self._state / _FAILURES_FILE, str(failures).encode())
                self._failures = failures
                health.set("log", None)
        except (LogError, OSError) as error:
            health.set("log", f"Events are waiting in memory. {error}")
