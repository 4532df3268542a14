"""Brings a restored site up to date, from the copies of its records that its units keep.

Every update carries a sealed copy of the site. After a restore each unit is asked for its own, and
until all have answered, every update carries withdrawals alone. So a change that any door heard of
is recovered before anything can be loosened, at that door or at a new one.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, get_args

import msgspec
from msgspec.structs import replace
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from facelatch.store.envelopes import Keys
from facelatch_tools.site.access.plans import plan_for
from facelatch_tools.site.people.privacy import clear_changes_of
from facelatch_tools.site.records import (
    DoorRecord,
    FormerPerson,
    Group,
    Person,
    Schedule,
    Sent,
    Settings,
    UnitRecord,
    UnitState,
    edited,
    name_key,
)
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.merging import (
    merged_door,
    merged_group,
    merged_person,
    merged_schedule,
    merged_settings,
)
from facelatch_tools.site.sync.terms import keep_terms
from facelatch_tools.site.wording import differences, person_line

Change = tuple[str, str | None, str | None]
"""What was recovered, and the ids of the person and the door that it is about."""


_DOOR_FIELDS = "name", "timezone", "needs", "open_periods", "link"


class SiteCopy(msgspec.Struct, frozen=True):
    """All but the photos, the models, the log and the keys."""

    format: Literal[1]
    settings: Settings
    people: list[Person]
    former: list[FormerPerson]
    doors: list[DoorRecord]
    units: list[UnitRecord]
    groups: list[Group]
    schedules: list[Schedule]


def seal_copy(site: Site) -> bytes:
    settings = site.settings
    units = [
        UnitRecord(u.door_id, u.pairing_keys, u.invitation, u.unit_keys, u.state, None, u.counter)
        for u in site.doors.units()
    ]
    people, former = [replace(p, photos=0) for p in site.people.all()], site.people.all_former()
    groups, schedules = site.vault.every("group", Group), site.vault.every("schedule", Schedule)
    doors = site.doors.all_ever()
    copy = SiteCopy(1, replace(settings, keys=()), people, former, doors, units, groups, schedules)
    return bytes(_box(settings.keys[-1]).encrypt(msgspec.msgpack.encode(copy)))


def open_copy(sealed: bytes, keys: Sequence[Keys]) -> SiteCopy | None:
    for each in keys:
        with suppress(CryptoError, ValueError, msgspec.DecodeError):
            return msgspec.msgpack.decode(_box(each).decrypt(sealed), type=SiteCopy)
    return None


def awaited_doors(site: Site) -> list[str]:
    """The doors that recovery is waiting for. With none, the site is not recovering."""
    ids = {unit.door_id for unit in site.doors.units() if unit.holds_up_recovery}
    return [door.name for door in site.doors.all_ever() if door.id in ids]


def ask_every_unit(site: Site, *, again: bool) -> None:
    """`again` starts afresh with those that have been asked or excused already."""
    doors = {door.id: door for door in site.doors.all_ever()}
    for unit in site.doors.units():
        if unit.state != "gone" and (again or unit.asked is None):
            site.doors.store_unit(_asked(site, unit, doors[unit.door_id]))


def stop_waiting(site: Site) -> list[str]:
    """Make the site's word final, whatever the silent doors may know. Return those doors."""
    with site.vault.transaction():
        doors = awaited_doors(site)
        for unit in site.doors.units():
            if unit.unreadable:
                applied = unit.applied | unit.unreadable
                unit = replace(unit, applied=applied, unreadable=frozenset(), asked=None)
            site.doors.store_unit(replace(unit, excused=unit.asked is not None))
        if doors:
            site.log.note("setting", f"recovery was ended without word from {', '.join(doors)}")
    return doors


def merge_copy(site: Site, copy: SiteCopy) -> list[str]:
    """Take in whatever the copy knows and the site does not. Return a sentence for each change."""
    was_recovering, sentences = bool(awaited_doors(site)), []
    for steps in _merge_settings, _merge_doors, _merge_groups, _merge_people, _merge_units:
        for what, person, door in steps(site, copy):
            site.log.note("recovered", what, person=person, door=door)
            doors = {each.id: each.name for each in site.doors.all_ever()}
            subject = site.people.label(person) if person else doors[door] if door else "The site"
            sentences.append(f"Recovered: {subject} {what}.")
    if sentences and not was_recovering:  # this is an old copy of the site, and did not know it
        ask_every_unit(site, again=False)
    return sentences


def _merge_settings(site: Site, copy: SiteCopy) -> Iterator[Change]:
    old = site.settings
    site.store_settings(new := merged_settings(old, copy.settings))
    for day in sorted(new.holidays ^ old.holidays):
        yield f"{'has' if day in new.holidays else 'no longer has'} the holiday {day}", None, None
    if new.threshold_rise != old.threshold_rise:
        yield "has a raised threshold", None, None
    if new.keep_log_days != old.keep_log_days:
        yield f"keeps its log for {f'{d} days' if (d := new.keep_log_days) else 'ever'}", None, None
    if new.new_people_get_all_doors != old.new_people_get_all_doors:
        yield (
            f"gives new people {'all' if new.new_people_get_all_doors else 'no'} doors",
            None,
            None,
        )
    pack = copy.settings.pack
    if pack and old.pack and pack != old.pack and new.edits.get("pack") != old.edits.get("pack"):
        yield (
            f"had moved to the pack {pack.id}, which must be chosen again (`models use`)",
            None,
            None,
        )


def _merge_doors(site: Site, copy: SiteCopy) -> Iterator[Change]:
    known = {door.id: door for door in site.doors.all_ever()}
    for theirs in copy.doors:
        old = known.get(theirs.id)
        site.doors.store(new := merged_door(old, theirs) if old else theirs)
        if new.removed and not (old and old.removed):
            yield "was removed", None, new.id
        elif old is None:
            yield "was added as a door", None, new.id
        elif fields := [f for f in _DOOR_FIELDS if getattr(new, f) != getattr(old, f)]:
            yield f"was changed: its {' and '.join(fields).replace('_', ' ')}", None, new.id
    taken = set[str]()
    for door in sorted(site.doors.all(), key=lambda door: door.id not in known):
        if name_key(door.name) in taken:
            site.doors.store(edited(door, {"name": f"{door.name} {door.id[:4]}"}))
        taken.add(name_key(door.name))


def _merge_groups(site: Site, copy: SiteCopy) -> Iterator[Change]:
    groups = {each.id: each for each in site.vault.every("group", Group)}
    schedules = {each.id: each for each in site.vault.every("schedule", Schedule)}
    merged: list[Group | Schedule] = [
        *(merged_group(groups.get(each.id, each), each) for each in copy.groups),
        *(merged_schedule(schedules.get(each.id, each), each) for each in copy.schedules),
    ]
    known: dict[str, Group | Schedule] = {**groups, **schedules}
    taken = {(type(each), name_key(each.name)) for each in known.values() if not each.removed}
    for new in merged:
        old = known.get(new.id)
        if old is None and (type(new), name_key(new.name)) in taken:
            new = replace(new, name=f"{new.name} {new.id[:4]}")
        site.groups.store(new)
        if old is None or replace(new, edits=old.edits) != old:
            what = "removed" if new.removed else "changed" if old else "added"
            yield f"had the {type(new).__name__.lower()} {new.name} {what}", None, None


def _merge_people(site: Site, copy: SiteCopy) -> Iterator[Change]:
    people, names = site.people, site.names()
    for former in copy.former:
        was_here, known = people.get(former.id), people.get_former(former.id)
        if known and (known.erasure or not former.erasure):
            continue
        people.store_former(former)
        if former.erasure:
            clear_changes_of(site, former.id)
        if was_here or known:
            yield "was erased" if former.erasure else "was removed", former.id, None
    for theirs in copy.people:
        if old := people.get(theirs.id):
            if theirs.edits != old.edits:
                new = people.store(merged_person(old, theirs))
                if what := differences(old, new, names):
                    yield f"was changed: {what}", new.id, None
        elif not people.get_former(theirs.id):
            yield f"was added: {person_line(people.store(theirs), names)}", theirs.id, None


def _merge_units(site: Site, copy: SiteCopy) -> Iterator[Change]:
    doors, states = {door.id: door for door in site.doors.all_ever()}, get_args(UnitState)
    units = {unit.id: unit for unit in site.doors.units()}
    doors_known = {unit.door_id for unit in units.values()}
    for theirs in copy.units:
        if mine := units.get(theirs.id):
            state = max(mine.state, theirs.state, key=states.index)
            units[mine.id] = replace(
                mine, state=state, unit_keys=mine.unit_keys or theirs.unit_keys
            )
        elif theirs.state == "gone":
            units[theirs.id] = theirs
        else:
            units[theirs.id] = _asked(site, theirs, doors[theirs.door_id])
            if theirs.door_id in doors_known:
                yield "was given another unit", None, theirs.door_id
    served = {door.id for door in doors.values() if door.removed}
    for unit in units.values():  # the site's own come first, and keep their doors
        if unit.state == "in use":
            unit = replace(unit, state="retired") if unit.door_id in served else unit
            served.add(unit.door_id)
        site.doors.store_unit(unit)


def _asked(site: Site, unit: UnitRecord, door: DoorRecord) -> UnitRecord:
    """The counter jumps to the time in seconds, which is above any that a lost site has used."""
    counter = max(unit.counter, int(time.time()))
    # The best guess at what the lost site gave it, for saying who could still get in.
    guess = Sent(frozenset(), counter, "", keep_terms(site, plan_for(site, door).terms))
    return replace(
        unit, asked=frozenset(), excused=False, counter=counter, sent=(*unit.sent, guess)
    )


def _box(keys: Keys) -> Aead:
    return Aead(keys.derive(b"facelatch copy"))
