"""What one thread has found wrong. Each change is reported once."""

from collections.abc import Callable

from facelatch.core.events import Event, HealthChange

Clock = Callable[[], float]
Report = Callable[[Event], None]


class Health:
    def __init__(self, clock: Clock, report: Report) -> None:
        self._clock, self._report = clock, report
        self.troubles: dict[str, str | None] = {}

    def set(self, part: str, trouble: str | None) -> None:
        if self.troubles.get(part) != trouble:
            self.troubles[part] = trouble
            self._report(HealthChange(self._clock(), part, trouble))
