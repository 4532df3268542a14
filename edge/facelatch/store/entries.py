"""Writes an event as the detail of a log entry, and reads the event back from that.

A detail is like "reason=unknown, score=0.5". Those bytes are in the log's chain, so their form
never changes. Names stay out of the log, so that one can be changed or erased.
"""

import dataclasses
import re
from functools import cache, lru_cache
from typing import Any

import msgspec

from facelatch.core import events
from facelatch.core.events import AlarmChange, Denial, Event, Grant, PanelAnswer, PanelResult

_EVENT_TYPES: dict[str, type[Event]] = {
    kind.name: kind
    for kind in vars(events).values()
    if isinstance(kind, type) and issubclass(kind, Event) and hasattr(kind, "name")
}
_NOT_IN_THE_DETAIL = ("t", "person", "person_id", "nearest_id")
_LEFT_OUT: dict[str, Any] = {"t": 0, "person": "", "person_id": "", "score": None, "trouble": None}
"""A value for each field that an event must have, and that a detail may lack."""


def detail_of(event: Event) -> str:
    fields = {k: v for k, v in vars(event).items() if k not in (*_NOT_IN_THE_DETAIL, "nearest")}
    fields["nearest"] = getattr(event, "nearest_id", None)
    return ", ".join(f"{name}={value}" for name, value in fields.items() if value is not None)


@lru_cache(2**14)
def event_in(name: str, detail: str) -> Event | None:
    """The event of an entry, with no time and no person. A denial's `nearest` is that person's id.

    It is None for an entry in plain words, and for one from a later Facelatch.
    """
    if (kind := _EVENT_TYPES.get(name)) is None:
        return None
    if (found := _pattern(name).fullmatch(f", {detail}" if detail else "")) is None:
        return None
    # Format 1 wrote out a field that had no value.
    fields = {key: text for key, text in found.groupdict().items() if text not in (None, "None")}
    try:
        return msgspec.convert(_LEFT_OUT | fields, kind, strict=False)
    except msgspec.ValidationError:
        return None


def outcome_of(name: str, detail: str) -> str:
    """The event's name, but a panel's answer counts as a grant or a denial."""
    if name == PanelAnswer.name and isinstance(answer := event_in(name, detail), PanelAnswer):
        return Grant.name if answer.result is PanelResult.GRANTED else Denial.name
    return name


def is_a_raised_alarm(name: str, detail: str) -> bool:
    alarm = event_in(name, detail) if name == AlarmChange.name else None
    return isinstance(alarm, AlarmChange) and alarm.active


@cache
def _pattern(event: str) -> re.Pattern[str]:
    """Only the event's own fields, in their order, end a value. So free text is kept whole."""
    fields = dataclasses.fields(_EVENT_TYPES[event])
    names = [f.name for f in fields if f.name not in _NOT_IN_THE_DETAIL]
    names.sort(key=lambda name: name == "nearest")
    return re.compile("".join(f"(?:, {name}=(?P<{name}>.*?))?" for name in names), re.DOTALL)
