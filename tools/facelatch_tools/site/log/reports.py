"""Counts refusals by door, reason and week, to show where a door makes trouble for its members."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from facelatch.core.events import Denial, PanelAnswer, PanelResult
from facelatch.sentences import PANEL_RESULTS, REASONS
from facelatch.store.entries import event_in
from facelatch_tools.site.log.storing import Kind
from facelatch_tools.site.site import Site


class Refusals(NamedTuple):
    door: str
    reason: str
    counts: list[int]


def refusals_by_week(site: Site, weeks: int) -> tuple[list[date], list[Refusals]]:
    """Give each week's Monday too. The commonest reason at each door comes first."""
    monday = date.today() - timedelta(date.today().weekday())
    mondays = [monday + timedelta(weeks=ahead) for ahead in range(1 - weeks, 2)]
    edges_s = [datetime.combine(day, time.min).timestamp() for day in mondays]
    doors = {door.id: door.name for door in site.doors.all_ever()}
    counts: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * weeks)
    for week, kinds in enumerate(site.log.counts((Denial.name, PanelAnswer.name), edges_s)):
        for kind, count in kinds.items():
            if reason := _reason(kind):
                counts[doors[kind.door_id or ""], reason][week] += count
    rows = (Refusals(door, reason, each) for (door, reason), each in counts.items())
    return mondays[:-1], sorted(rows, key=lambda row: (row.door, -sum(row.counts)))


def _reason(kind: Kind) -> str | None:
    match event_in(kind.event, kind.detail):
        case Denial(reason=reason):
            return REASONS[reason]
        case PanelAnswer(result=PanelResult.GRANTED):
            return None
        case PanelAnswer(result=result):
            return f"the person {PANEL_RESULTS[result]}"
    return kind.detail
