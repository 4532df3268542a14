"""Makes one record of two copies that have been edited apart.

Each field is taken from the copy that has had all of the other's edits. If each has edits of its
own, nobody chose between the two values, and so the stricter one stands.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from facelatch.core.hours import format_hours
from facelatch.core.narrowing import common_hours
from facelatch_tools.site.plans import spans_of
from facelatch_tools.site.records import Consent, DoorRecord, E, Person, Settings

Stricter = Callable[[Any, Any], Any]


def merged_person(mine: Person, theirs: Person) -> Person:
    person = _merged(mine, theirs, _PERSON)
    if person.consent is Consent.REFUSED or not person.templates:
        person = replace(person, templates={}, photos=0)
    names = (*mine.past_names, *theirs.past_names, mine.name, theirs.name)
    return replace(
        person,
        past_names=tuple(name for name in dict.fromkeys(names) if name != person.name),
        from_sheets=mine.from_sheets | theirs.from_sheets,
    )


def merged_door(mine: DoorRecord, theirs: DoorRecord) -> DoorRecord:
    return replace(_merged(mine, theirs, {}), removed=mine.removed or theirs.removed)


def merged_settings(mine: Settings, theirs: Settings) -> Settings:
    """A copy has no model files, so the pack stays as it is."""
    return replace(_merged(mine, theirs, _SETTINGS), pack=mine.pack)


def _merged(mine: E, theirs: E, stricter: Mapping[str, Stricter]) -> E:
    values, edits = {}, dict(mine.edits)
    for field, their_edits in theirs.edits.items():
        my_edits, value = mine.edits.get(field, frozenset()), getattr(theirs, field)
        if their_edits > my_edits:
            values[field] = value
        elif not their_edits <= my_edits and field in stricter:
            values[field] = stricter[field](getattr(mine, field), value)
        edits[field] = my_edits | their_edits
    return replace(mine, edits=edits, **values)


def _where_none_is_no_limit(choose: Stricter) -> Stricter:
    return lambda a, b: b if a is None else a if b is None else choose(a, b)


def _common_hours(one: str, other: str) -> str:
    return format_hours(common_hours(spans_of(one), spans_of(other)) or ())


_PERSON: dict[str, Stricter] = {
    "templates": lambda mine, theirs: mine if theirs else {},
    "doors": _where_none_is_no_limit(frozenset.intersection),
    "hours": _where_none_is_no_limit(_common_hours),
    "start": _where_none_is_no_limit(lambda a, b: max(a, b, key=lambda at: at.as_start)),
    "end": _where_none_is_no_limit(lambda a, b: min(a, b, key=lambda at: at.as_end)),
    "suspended": max,
    "action": lambda mine, theirs: mine if mine == theirs else None,
    "consent": lambda mine, theirs: theirs if theirs is Consent.REFUSED else mine,
}
_SETTINGS: dict[str, Stricter] = {
    "holidays": frozenset.union,
    "threshold_rise": max,
    "keep_log_days": lambda mine, theirs: mine and theirs and max(mine, theirs),
}
