"""When a person may come in.

Times are what a clock on the door's wall would show, so hours follow daylight saving.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated

from facelatch.core.access.hours import Span, hours_denial_reason
from facelatch.core.access.limits import ALLOWED_SET, MARK, PERMITS, RESTRICTS, SECRET
from facelatch.core.access.needs import FACE_ALONE, PROOFS, Alternatives
from facelatch.core.access.windows import WINDOW
from facelatch.core.events import Expression, Reason


@dataclass(frozen=True)
class Rules:
    """When one person may come in at one door, and with what.

    Add a new field at the end, with a default that changes nothing. A default is not sent, so a
    door that does not know the field keeps out only those people for whom it is set.
    """

    hours: Annotated[tuple[Span, ...] | None, WINDOW] = None
    """None is all hours, holidays included."""
    start: Annotated[date | None, WINDOW] = None
    end: Annotated[date | None, WINDOW] = None
    """The last day on which they may come in."""
    start_at: Annotated[datetime | None, WINDOW] = None
    end_at: Annotated[datetime | None, WINDOW] = None
    """Exact times, with no zone. Unlike a last day, `end_at` cuts a night shift short."""
    suspended: Annotated[bool, RESTRICTS] = False
    long_unlock: Annotated[bool, PERMITS] = False
    action: Annotated[Expression | None, SECRET] = None
    """What they may do in place of a blink."""
    needs: Annotated[Alternatives, PROOFS] = FACE_ALONE
    """The door's and their own together, cut down to the proofs that they have."""
    cards: Annotated[frozenset[int], ALLOWED_SET] = frozenset()
    pin: Annotated[bytes | None, SECRET] = None
    duress_pin: Annotated[bytes | None, SECRET] = None
    """Both are hashes. A guest's code is their `pin`."""
    once: Annotated[bool, RESTRICTS] = False
    in_lockdown: Annotated[bool, PERMITS] = False
    twins: Annotated[str | None, MARK] = None
    """The same for people whose faces cannot be told apart."""

    @property
    def needs_a_clock(self) -> bool:
        return self.hours is not None or any((self.start, self.end, self.start_at, self.end_at))

    @property
    def admit_nobody(self) -> bool:
        return self.suspended or self.hours == () or not self.needs

    def without_a_start_before(self, passed: datetime) -> "Rules":
        """Drop a start that is behind this time, so that no clock is needed to check it."""
        start = None if self.start and self.start < passed.date() else self.start
        start_at = None if _has_come(self.start_at, passed, True) else self.start_at
        return replace(self, start=start, start_at=start_at)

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
