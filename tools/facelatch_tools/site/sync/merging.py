"""Makes one record of two copies that have been edited apart.

Each field is taken from the copy that has had all of the other's edits. If each has edits of its
own, nobody chose between the two values, and so the stricter one stands.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from facelatch.core.access.hours import format_hours, stored_hours
from facelatch.core.access.narrowing import common_hours
from facelatch.core.access.needs import format_needs, meeting_both, parse_needs
from facelatch.store.messages import LinkRules
from facelatch_tools.site.records import (
    Consent,
    DoorRecord,
    E,
    Group,
    Hours,
    Person,
    Schedule,
    Settings,
)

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
    return replace(_merged(mine, theirs, _DOOR), removed=mine.removed or theirs.removed)


def merged_group(mine: Group, theirs: Group) -> Group:
    group = _merged(mine, theirs, {"doors": _common_doors})
    return replace(group, removed=mine.removed or theirs.removed)


def merged_schedule(mine: Schedule, theirs: Schedule) -> Schedule:
    schedule = _merged(mine, theirs, {"hours": _common_hours})
    return replace(schedule, removed=mine.removed or theirs.removed)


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
    """A schedule may yet change, so it has nothing in common with any other hours."""
    if one == other or "@" in one + other:
        return one if one == other else ""
    return format_hours(common_hours(stored_hours(one), stored_hours(other)) or ())


def _common_doors(one: dict[str, Hours], other: dict[str, Hours]) -> dict[str, Hours]:
    common = _where_none_is_no_limit(_common_hours)
    return {door: common(one[door], other[door]) for door in one if door in other}


def _both_needs(one: str, other: str) -> str:
    either = meeting_both(parse_needs(one), parse_needs(other))
    # A code cannot be joined to anything, so it stays only if both list it.
    return format_needs(frozenset(e for e in either if len(e) == 1 or "code" not in e)) or one


def _if_the_same(mine: Any, theirs: Any) -> Any:
    return mine if mine == theirs else None


_PERSON: dict[str, Stricter] = {
    "templates": lambda mine, theirs: mine if theirs else {},
    "doors": _where_none_is_no_limit(frozenset.intersection),
    "hours": _where_none_is_no_limit(_common_hours),
    "start": _where_none_is_no_limit(lambda a, b: max(a, b, key=lambda at: at.as_start)),
    "end": _where_none_is_no_limit(lambda a, b: min(a, b, key=lambda at: at.as_end)),
    "suspended": max,
    "action": _if_the_same,
    "cards": frozenset.intersection,
    "lost_cards": frozenset.union,
    "pin": _if_the_same,
    "duress_pin": _if_the_same,
    "groups": frozenset.intersection,
    "needs": _where_none_is_no_limit(_both_needs),
    "twins": lambda mine, theirs: mine or theirs,
    "in_lockdown": min,
    "consent": lambda mine, theirs: theirs if theirs is Consent.REFUSED else mine,
}
_DOOR: dict[str, Stricter] = {
    "needs": _both_needs,
    "open_periods": _common_hours,
    "link": LinkRules.in_common,
}
_SETTINGS: dict[str, Stricter] = {
    "new_people_get_all_doors": min,
    "holidays": frozenset.union,
    "threshold_rise": max,
    "keep_log_days": lambda mine, theirs: mine and theirs and max(mine, theirs),
}
