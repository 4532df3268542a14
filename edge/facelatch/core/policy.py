"""Who may come in at one door, and when. It knows people by id, and nothing of their faces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo

from facelatch.core.access import Rules
from facelatch.core.events import Expression, Reason


@dataclass(frozen=True)
class Policy:
    rules: Mapping[str, Rules] = field(default_factory=dict)
    """By person id. Nobody else may come in."""
    names: Mapping[str, str] = field(default_factory=dict)
    timezone: tzinfo | None = None
    holidays: frozenset[date] = frozenset()

    @classmethod
    def admitting(cls, people: Iterable[str]) -> "Policy":
        """These people, at all hours."""
        return cls(dict.fromkeys(people, Rules()))

    @property
    def actions(self) -> dict[str, Expression]:
        """What people may do in place of a blink."""
        return {person: rules.action for person, rules in self.rules.items() if rules.action}

    def name(self, person: str) -> str:
        return self.names.get(person, person)

    def wall_time(self, unix_s: float | None) -> datetime | None:
        if unix_s is None or self.timezone is None:
            return None
        return datetime.fromtimestamp(unix_s, self.timezone)

    def denial_reason(self, person: str, unix_s: float | None) -> Reason | None:
        """`unix_s` is None when the door does not trust its clock."""
        if (rules := self.rules.get(person)) is None:
            return Reason.UNKNOWN
        return rules.denial_reason(self.wall_time(unix_s), self.holidays)
