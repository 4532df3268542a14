"""Gives a person what a row says of them, unless that is old news which undoes a withdrawal.

A person's `from_sheets` has a key for every value that a sheet has given them. When one comes again
and they no longer have it, an administrator has changed it since.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from facelatch.core.access.limits import is_within
from facelatch_tools.site.editor import RecoveringError
from facelatch_tools.site.imports.columns import OWN_ID
from facelatch_tools.site.names import in_any_order, without_zeros
from facelatch_tools.site.people.fields import Changes
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site


class GroupsRead(NamedTuple):
    ids: frozenset[str]
    key: str


def key_of(detail: str, value: object) -> str:
    return msgspec.json.encode((detail, value), order="deterministic").decode()


def update(
    site: Site,
    person: Person,
    read: Mapping[str, Any],
    cells: Mapping[str, str],
    *,
    give_back: bool,
) -> tuple[Person, list[str]]:
    """Return the details that were held back too."""
    changes, seen, held_back = _without_respellings(person, read, cells), {*person.from_sheets}, []
    if "status" in changes:
        changes["suspended"] = changes.pop("status") or changes.get("suspended", False)
        seen.add(key_of("suspended", False))  # still being employed lifts no suspension
    if site.editor.awaited_doors():
        return _only_withdrawals(site, person, changes)
    cards = changes.pop("add_cards", frozenset()) - person.cards
    if cards & person.lost_cards and not give_back:
        cards -= person.lost_cards
        held_back.append("card")
    changes |= {"add_cards": cards} if cards else {}
    groups = changes.pop("groups", None)
    keys = {name: key_of(name, value) for name, value in changes.items() if hasattr(person, name)}
    if groups:
        changes["groups"], keys["groups"] = groups
    id_, _, revision = cells.get(OWN_ID, "").partition(":")
    if id_ == person.id and revision != person.revision:
        seen.update(keys.values())  # they have been edited since the site wrote this row
    for name, key in keys.items():
        if changes[name] == getattr(person, name):
            # Beside a new group, "all" is no mere default, and so must be said.
            if name != "doors" or changes.get("groups", person.groups) == person.groups:
                del changes[name]
        elif key in seen and not give_back:
            again = replace(person, **{name: changes[name]})
            if not is_within(again, person):
                held_back.append(name)
                del changes[name]
    new = site.people.change(person.id, changes)
    if not new.from_sheets.issuperset(keys.values()):
        new = site.people.store(replace(new, from_sheets=new.from_sheets.union(keys.values())))
    return new, held_back


def _only_withdrawals(site: Site, person: Person, changes: Changes) -> tuple[Person, list[str]]:
    """A suspension or an end is made again even if the backup has it: it may have been lifted."""
    held_back = []
    for name, value in changes.items():
        value = value.ids if isinstance(value, GroupsRead) else value
        is_known = (
            value <= person.cards if name == "add_cards" else value == getattr(person, name, ...)
        )
        if not is_known or (value and name in ("suspended", "end")):
            try:
                person = site.people.change(person.id, {name: value})
            except RecoveringError:
                held_back.append(name.removeprefix("add_"))
    return person, held_back


def groups_for(
    site: Site, person: Person, cells: Mapping[str, str], *, may_add: bool
) -> GroupsRead | None:
    """A new department replaces the last, and leaves any groups that were given by hand."""
    ids, key = person.groups, ""
    if text := cells.get("groups"):
        find = site.groups.get_or_add if may_add else site.groups.one
        names = filter(str.strip, re.split("[,;\n]", text)) if text.casefold() != "none" else ()
        key = key_of("groups", ids := frozenset(find(name).id for name in names))
    if text := cells.get("department"):
        id_ = site.groups.get_or_add(re.sub("[,;]", " ", text)).id
        if id_ not in ids and not key:
            ids = frozenset(g for g in ids if key_of("department", g) not in person.from_sheets)
        ids, key = ids | {id_}, key or key_of("department", id_)
    return GroupsRead(ids, key) if key else None


def _without_respellings(
    person: Person, read: Mapping[str, Any], cells: Mapping[str, str]
) -> dict[str, Any]:
    """A name in another order, an earlier name and a number without its zeros change nothing."""
    changes, names = dict(read), map(in_any_order, (person.name, *person.past_names))
    if OWN_ID not in cells and in_any_order(changes.get("name", "")) in names:
        changes.pop("name", None)
    if person.number and without_zeros(changes.get("number") or "") == without_zeros(person.number):
        del changes["number"]
    return changes
