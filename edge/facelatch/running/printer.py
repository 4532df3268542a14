"""The thread that shows events. A terminal or a pipe can block for ever, and holds up only this."""

import threading
from collections import deque
from contextlib import suppress

from facelatch.core.events import Event
from facelatch.running.health import Report

_MOST_WAITING = 10_000
_BLOCKED_FROM = 100
_EVERY_S = 0.05


class Printer:
    def __init__(self, show: Report) -> None:
        self._show = show
        self._waiting: deque[Event] = deque(maxlen=_MOST_WAITING)

    @property
    def trouble(self) -> str | None:
        blocked = len(self._waiting) >= _BLOCKED_FROM
        return "Nothing is reading the door's output. The log is not affected." if blocked else None

    def report(self, event: Event) -> None:
        """Never waits."""
        self._waiting.append(event)

    def run(self, stop: threading.Event) -> None:
        stopping = False
        while not stopping:
            stopping = stop.wait(_EVERY_S)
            while self._waiting:
                with suppress(Exception):  # one event that cannot be shown must not hide the rest
                    self._show(self._waiting.popleft())
