"""Limits how fast an attacker can try: five failures pause recognition for 30 s."""

from facelatch.core.events import Denial, Event, Grant, PauseChange, Reason

FAILURES = 5
PAUSE_S = 30.0
FORGET_AFTER_S = 300.0
_OUR_OWN_FAULT = (Reason.FAULT, Reason.FROZEN)


class Pause:
    """A passer-by is never denied, and so never counts. Nor does a member outside their hours."""

    def __init__(self, now: float, failures: int = 0) -> None:
        """`failures` is what was stored before a restart. A pause then starts over."""
        self.failures, self._last_t = failures, now

    @property
    def active(self) -> bool:
        return self.failures >= FAILURES

    def hear(self, now: float, event: Event) -> list[Event]:
        if isinstance(event, Grant):
            self.failures = 0
        elif isinstance(event, Denial) and not (event.person or event.reason in _OUR_OWN_FAULT):
            self.failures, self._last_t = self.failures + 1, now
            if self.failures == FAILURES:
                return [PauseChange(now, True)]
        return []

    def update(self, now: float) -> list[Event]:
        was_active = self.active
        if now - self._last_t >= (PAUSE_S if was_active else FORGET_AFTER_S):
            self.failures = 0
        return [PauseChange(now, False)] if was_active and not self.active else []
