"""The thread that touches the disk, so that nothing else has to."""

import threading
import time
from collections import deque
from pathlib import Path

from facelatch.core.events import ClockChange, Event, LampChange, Prompt, StateChange
from facelatch.devices.clock import WallClock
from facelatch.running.controller import Controller
from facelatch.store.audit import Entry, LogError, record
from facelatch.store.door_notes import DoorNotes

_MOST_WAITING = 50_000  # days of events, for a disk that is full or stuck
_EVERY_S = 0.05
_CHORES_EVERY_S = 2.0
_JUMP_S = 2.0


class LogWriter:
    def __init__(self, state: Path, wall: WallClock) -> None:
        self._state, self._wall, self._notes = state, wall, DoorNotes(state)
        self._to_log: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._batch: list[Entry] = []
        self._strikes = self._notes.strikes()
        self._has_written = False
        if self._notes.log_was_stuck:
            self.log("fault", "the door stopped while its log was stuck, so events may be missing")

    def report(self, event: Event) -> None:
        """Never waits."""
        if not isinstance(event, StateChange | Prompt | LampChange):
            fields = {k: v for k, v in vars(event).items() if k not in ("t", "person")}
            detail = ", ".join(f"{k}={v}" for k, v in fields.items() if v is not None)
            self.log(event.name, detail, getattr(event, "person", None))

    def log(self, event: str, detail: str, person: str | None = None) -> None:
        self._to_log.append(Entry(time.time(), self._wall.now() is not None, event, person, detail))

    def run(self, controller: Controller, stop: threading.Event) -> None:
        chores_t, stopping, health = float("-inf"), False, controller.health
        while not stopping:
            stopping = stop.wait(_EVERY_S)
            if due := stopping or time.monotonic() - chores_t >= _CHORES_EVERY_S:
                chores_t = time.monotonic()
                if abs(jump_s := self._wall.refresh()) >= _JUMP_S:
                    controller.handle([ClockChange(controller.clock(), round(jump_s))])
                health.set("clock", self._wall.doubt)
            if due or not health.troubles.get("log"):
                self._write(controller)

    def _write(self, controller: Controller) -> None:
        health, strikes = controller.health, controller.lockout.strikes
        try:
            while self._batch or self._to_log:
                self._batch = self._batch or [
                    self._to_log.popleft() for _ in range(len(self._to_log))
                ]
                self._record(self._batch)
                self._batch = []
                health.set("log", None)  # which is one more event to write
            if strikes != self._strikes:
                self._notes.keep_strikes(strikes)
                self._strikes = strikes
                health.set("log", None)
        except (LogError, OSError) as error:
            health.set("log", f"Events are waiting in memory. {error}")

    def _record(self, entries: list[Entry]) -> None:
        try:
            record(self._state, entries)
        except (LogError, OSError):
            self._notes.give_up_reserve()
            record(self._state, entries)
        if not self._has_written or self._notes.log_was_stuck:
            self._notes.renew_reserve()
        self._has_written = True
