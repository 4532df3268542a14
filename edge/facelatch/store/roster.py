"""Who may come in, and when: one template a person, and never a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo

from facelatch.core.access import Rules
from facelatch.core.events import Reason
from facelatch.frame import Array


@dataclass(frozen=True, eq=False)
class Roster:
    embedder_tag: str
    """Templates mean nothing to any embedder but the one that made them."""
    names: list[str]
    templates: Array
    """A unit vector for each name."""
    rules: Mapping[str, Rules] = field(default_factory=dict)
    timezone: tzinfo | None = None
    holidays: frozenset[date] = frozenset()
    threshold: float = 0.0
    """The site's own, which counts only where it is above the pack's."""

    def rules_for(self, name: str) -> Rules:
        return self.rules.get(name, Rules())

    def wall_time(self, unix_s: float | None) -> datetime | None:
        if unix_s is None or self.timezone is None:
            return None
        return datetime.fromtimestamp(unix_s, self.timezone)

    def denial_reason(self, name: str, unix_s: float | None) -> Reason | None:
        return self.rules_for(name).denial_reason(self.wall_time(unix_s), self.holidays)
