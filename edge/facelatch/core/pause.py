"""Limits how fast an attacker can try: five failures pause recognition for 30 s."""

from facelatch.core.attempt import BLINK_TIMEOUT_S
from facelatch.core.events import Denial, Event, Grant, PauseChange, Reason, State, StateChange

FAILURES = 5
PAUSE_S = 30.0
FORGET_AFTER_S = 300.0
_OUR_OWN_FAULT = (Reason.FAULT, Reason.FROZEN)


class Pause:
    """A passer-by is never denied, and so never counts. Nor does a member outside their hours."""

    def __init__(self, now: float, failures: int = 0) -> None:
        """`failures` is what was stored before a restart. A pause then starts over."""
        self.failures, self._last_t = failures, now
        self._waiting_since_t: float | None = None
        self._abandoned_s = 0.0

    @property
    def active(self) -> bool:
        return self.failures >= FAILURES

    def hear(self, now: float, event: Event) -> list[Event]:
        if isinstance(event, Grant):
            self.failures, self._abandoned_s = 0, 0.0
        elif isinstance(event, Denial) and not (event.person or event.reason in _OUR_OWN_FAULT):
            return self._fail(now)
        elif isinstance(event, StateChange):
            return self._count_abandoned_time(now, event.state)
        return []

    def _count_abandoned_time(self, now: float, state: State) -> list[Event]:
        """Turning away just before each time-out must not give tries without end."""
        since_t, self._waiting_since_t = (
            self._waiting_since_t,
            now if state is State.BLINK else None,
        )
        if since_t is None or state is not State.DETECT:
            return []
        self._abandoned_s, self._last_t = self._abandoned_s + now - since_t, now
        if self._abandoned_s < BLINK_TIMEOUT_S:
            return []
        self._abandoned_s -= BLINK_TIMEOUT_S
        return self._fail(now)

    def _fail(self, now: float) -> list[Event]:
        self.failures, self._last_t = self.failures + 1, now
        return [PauseChange(now, True)] if self.failures == FAILURES else []

    def update(self, now: float) -> list[Event]:
        was_active = self.active
        if now - self._last_t >= (PAUSE_S if was_active else FORGET_AFTER_S):
            self.failures, self._abandoned_s = 0, 0.0
        return [PauseChange(now, False)] if was_active and not self.active else []
