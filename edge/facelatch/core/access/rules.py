"""When a person may come in.

Times are what a clock on the door's wall would show, so hours follow daylight saving.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from facelatch.core.access.needs import FACE_ALONE, Alternatives
from facelatch.core.events import Expression, Reason

DAY_MIN = 24 * 60


@dataclass(frozen=True)
class Span:
    """Part of a week. One that runs past midnight belongs to the day on which it starts."""

    weekday: int
    """0 is Monday."""
    start_min: int
    length_min: int

    def began_on(self, now: datetime) -> date | None:
        """The day on which the span began, if it is running now."""
        days_ago = (now.weekday() - self.weekday) % 7
        minute = days_ago * DAY_MIN + now.hour * 60 + now.minute
        running = self.start_min <= minute < self.start_min + self.length_min
        return now.date() - timedelta(days_ago) if running else None


def hours_denial_reason(
    spans: Iterable[Span], now: datetime, holidays: Collection[date]
) -> Reason | None:
    days = [day for span in spans if (day := span.began_on(now))]
    if not days:
        return Reason.OUTSIDE_HOURS
    return Reason.HOLIDAY if all(day in holidays for day in days) else None


@dataclass(frozen=True)
class Rules:
    """When one person may come in at one door, and with what."""

    hours: tuple[Span, ...] | None = None
    """None is all hours, holidays included."""
    start: date | None = None
    end: date | None = None
    """The last day on which they may come in."""
    start_at: datetime | None = None
    end_at: datetime | None = None
    """Exact times, with no zone. Unlike a last day, `end_at` cuts a night shift short."""
    suspended: bool = False
    long_unlock: bool = False
    action: Expression | None = None
    """What they may do in place of a blink."""
    needs: Alternatives = FACE_ALONE
    """The door's and their own together, cut down to the proofs that they have."""
    cards: frozenset[int] = frozenset()
    pin: bytes | None = None
    duress_pin: bytes | None = None
    """Both are hashes. A guest's code is their `pin`."""
    once: bool = False
    in_lockdown: bool = False
    twins: str | None = None
    """The same for people whose faces cannot be told apart."""

    @property
    def needs_a_clock(self) -> bool:
        return self.hours is not None or any((self.start, self.end, self.start_at, self.end_at))

    def denial_reason(self, now: datetime | None, holidays: Collection[date]) -> Reason | None:
        """Why they may not come in, if they may not. `now` is None when the time is not known."""
        if self.suspended:
            return Reason.SUSPENDED
        if now is None:
            return Reason.NO_CLOCK if self.needs_a_clock else None
        # A night shift that begins on the last day runs to its end.
        days = [day for span in self.hours or () if (day := span.began_on(now))] or [now.date()]
        if (self.start and max(days) < self.start) or not _has_come(self.start_at, now, True):
            return Reason.NOT_STARTED
        if (self.end and min(days) > self.end) or _has_come(self.end_at, now, False):
            return Reason.EXPIRED
        if self.hours is None:
            return None
        first, last = self.start or date.min, self.end or date.max
        theirs = (span for span in self.hours if first <= (span.began_on(now) or first) <= last)
        return hours_denial_reason(theirs, now, holidays)


def _has_come(wall_time: datetime | None, now: datetime, if_none: bool) -> bool:
    """In the hour that repeats when clocks go back, a time that has come stays come."""
    if wall_time is None:
        return if_none
    return now.timestamp() >= wall_time.replace(tzinfo=now.tzinfo).timestamp()
