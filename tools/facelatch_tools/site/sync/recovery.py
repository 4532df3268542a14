"""Brings a restored site up to date, from the copies of its records that its units keep.

After a restore, every unit is awaited until it has returned its copies. Meanwhile the site takes
only withdrawals (`Editor`), and sends doors only those (`withdrawals`). So a change that any door
heard of is recovered before anything can be given, at that door or at a new one.
"""

import time
from collections.abc import Iterator
from typing import get_args

from msgspec.structs import replace

from facelatch.core.access.limits import NO_LIMIT, limits_of
from facelatch_tools.site.access.plans import plan_for
from facelatch_tools.site.editor import SETTINGS
from facelatch_tools.site.edits import E, with_edit
from facelatch_tools.site.people.privacy import clear_changes_of
from facelatch_tools.site.people.wording import differences, person_line
from facelatch_tools.site.records import DoorRecord, Group, Person, Schedule, name_key
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.copies import SiteCopy, open_copy
from facelatch_tools.site.sync.merging import merged, merged_person
from facelatch_tools.site.sync.terms import keep_terms
from facelatch_tools.site.unit_records import Recovery, Sent, UnitRecord, UnitState

Change = tuple[str, str | None, str | None]
"""What was recovered, and the ids of the person and the door that it is about."""


def await_units(site: Site, *, afresh: bool) -> None:
    """Begin a recovery. `afresh` also asks again those that are already awaited or given up."""
    doors = {door.id: door for door in site.doors.all_ever()}
    for unit in site.doors.units():
        if unit.state != "gone" and (afresh or unit.recovery is Recovery.IN_STEP):
            site.doors.store_unit(_awaited(site, unit, doors[unit.door_id]))


def stop_waiting(site: Site) -> list[str]:
    """Make the site's word final, whatever the silent doors may know. Return those doors."""
    with site.transaction():
        doors = site.editor.awaited_doors()
        for unit in site.doors.units():
            if unit.recovery is Recovery.UNREADABLE:
                site.doors.store_unit(overruled(unit))
            elif unit.recovery is Recovery.AWAITED:
                site.doors.store_unit(replace(unit, recovery=Recovery.GIVEN_UP))
        if doors:
            site.log.note("setting", f"recovery was ended without word from {', '.join(doors)}")
        site.editor.forget_a_finished_recovery()
    return doors


def overruled(unit: UnitRecord) -> UnitRecord:
    """The site now claims to know of its unreadable updates, so it takes the next one whole."""
    applied = unit.applied | unit.unreadable
    return replace(unit, applied=applied, unreadable=frozenset(), recovery=Recovery.IN_STEP)


def merge_carried_copy(site: Site, sealed: bytes) -> list[str] | None:
    """For the copy on a stick or a broker, which may have changes that never reached a door.

    Return None if it cannot be read. Anyone could have put it there, and a thief may have the
    retired keys, so a copy under those gives only withdrawals, and only to a recovering site.
    """
    with site.transaction():
        if copy := open_copy(site, sealed, retired_keys=False):
            return merge_copy(site, copy)
        if site.editor.awaited_doors() and (copy := open_copy(site, sealed, retired_keys=True)):
            return merge_copy(site, copy, trusted=False)
    return None


def merge_copy(site: Site, copy: SiteCopy, *, trusted: bool = True) -> list[str]:
    """Take in whatever the copy knows and the site does not. Return a sentence for each change."""
    was_recovering, sentences = bool(site.editor.awaited_doors()), []
    for what, person, door in _Merge(site, copy, trusted).changes():
        site.log.note("recovered", what, person=person, door=door)
        record = site.doors.get(door) if door else None
        subject = site.people.label(person) if person else record.name if record else "The site"
        sentences.append(f"Recovered: {subject} {what}.")
    if sentences and not was_recovering:  # this is an old copy of the site, and did not know it
        await_units(site, afresh=False)
    return sentences


class _Merge:
    def __init__(self, site: Site, copy: SiteCopy, trusted: bool) -> None:
        self._site, self._copy, self._trusted = site, copy, trusted

    def changes(self) -> Iterator[Change]:
        yield from self._settings()
        yield from self._doors()
        yield from self._groups_and_schedules()
        yield from self._removals()
        if people := list(self._people()):
            yield from people
            for id_, what in self._site.people.settle_clashes():
                yield f"clashed with someone else, and so was changed: {what}", id_, None
        if self._trusted:
            yield from self._units()

    def _noted(self, id_: str, old: E, new: E) -> list[str]:
        """Return the fields that differ. Doors that are still awaited will be sent their limits."""
        limits = {field: limit for field, limit in limits_of(type(new)).items() if field != "edits"}
        fields = [field for field in limits if getattr(old, field) != getattr(new, field)]
        self._site.editor.note_changed(id_, (f for f in fields if limits[f] is not NO_LIMIT))
        return fields

    def _settings(self) -> Iterator[Change]:
        old, theirs = self._site.settings, self._copy.settings
        new = replace(merged(old, theirs, trusted=self._trusted), pack=old.pack)  # it has no files
        self._site.store_settings(new)
        fields = self._noted(SETTINGS, old, new)
        for day in sorted(new.holidays ^ old.holidays):
            yield (
                f"{'has' if day in new.holidays else 'no longer has'} the holiday {day}",
                None,
                None,
            )
        if old.pack and (threshold := new.threshold_for(old.pack)) != old.threshold_for(old.pack):
            how = "raised" if threshold > old.threshold_for(old.pack) else "lowered"
            yield f"has a {how} threshold, {threshold:.3g}", None, None
        if "keep_log_days" in fields:
            yield (
                f"keeps its log for {f'{d} days' if (d := new.keep_log_days) else 'ever'}",
                None,
                None,
            )
        if "new_people_get_all_doors" in fields:
            yield (
                f"gives new people {'all' if new.new_people_get_all_doors else 'no'} doors",
                None,
                None,
            )
        has_moved = new.edits.get("pack") != old.edits.get("pack")
        if has_moved and theirs.pack and old.pack and theirs.pack != old.pack:
            yield f"had moved to the pack {theirs.pack.id}, which must be chosen again", None, None

    def _doors(self) -> Iterator[Change]:
        doors = self._site.doors
        known = {door.id: door for door in doors.all_ever()}
        for theirs in self._copy.doors:
            if old := known.get(theirs.id):
                doors.store(new := merged(old, theirs, trusted=self._trusted))
                if "removed" in (fields := self._noted(new.id, old, new)):
                    yield "was removed", None, new.id
                elif fields:
                    yield f"was changed: its {' and '.join(fields).replace('_', ' ')}", None, new.id
            elif self._trusted:
                doors.store(theirs)
                yield "was removed" if theirs.removed else "was added as a door", None, theirs.id
        taken = set[str]()
        for door in sorted(doors.all(), key=lambda door: door.id not in known):
            if name_key(door.name) in taken:
                doors.store(with_edit(door, {"name": f"{door.name} {door.id[:4]}"}))
            taken.add(name_key(door.name))

    def _groups_and_schedules(self) -> Iterator[Change]:
        vault, copy = self._site.vault, self._copy
        known: dict[str, Group | Schedule] = {
            **vault.by_id("group", Group),
            **vault.by_id("schedule", Schedule),
        }
        taken = {(type(each), name_key(each.name)) for each in known.values() if not each.removed}
        offered: list[Group | Schedule] = [*copy.groups, *copy.schedules]
        for new in offered:
            if old := known.get(new.id):
                new = merged(old, new, trusted=self._trusted)
            elif not self._trusted:
                continue
            elif (type(new), name_key(new.name)) in taken:
                new = replace(new, name=f"{new.name} {new.id[:4]}")
            self._site.groups.store(new)
            if old is None or replace(new, edits=old.edits) != old:
                what = "removed" if new.removed else "changed" if old else "added"
                yield f"had the {type(new).__name__.lower()} {new.name} {what}", None, None

    def _removals(self) -> Iterator[Change]:
        people = self._site.people
        for former in self._copy.former:
            was_here, known = people.get(former.id), people.get_former(former.id)
            if known and (known.erasure or not former.erasure):
                continue
            people.store_former(former)
            if former.erasure:
                clear_changes_of(self._site, former.id)
            if was_here or known:
                yield "was erased" if former.erasure else "was removed", former.id, None

    def _people(self) -> Iterator[Change]:
        people, names = self._site.people, self._site.names()
        for theirs in self._copy.people:
            if old := people.get(theirs.id):
                if theirs.edits != old.edits:
                    new = people.store(merged_person(old, theirs, trusted=self._trusted))
                    self._noted(new.id, old, new)
                    if what := differences(old, new, names):
                        yield f"was changed: {what}", new.id, None
            elif self._trusted and not people.get_former(theirs.id):
                self._site.editor.note_changed(theirs.id, limits_of(Person))
                yield f"was added: {person_line(people.store(theirs), names)}", theirs.id, None

    def _units(self) -> Iterator[Change]:
        site, copy = self._site, self._copy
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
                units[theirs.id] = _awaited(site, theirs, doors[theirs.door_id])
                if theirs.door_id in doors_known:
                    yield "was given another unit", None, theirs.door_id
        served = {door.id for door in doors.values() if door.removed}
        for unit in units.values():  # the site's own come first, and keep their doors
            if unit.state == "in use":
                unit = replace(unit, state="retired") if unit.door_id in served else unit
                served.add(unit.door_id)
            site.doors.store_unit(unit)


def _awaited(site: Site, unit: UnitRecord, door: DoorRecord) -> UnitRecord:
    """The counter jumps to the time in seconds, which is above any that a lost site has used."""
    counter = max(unit.counter, int(time.time()))
    # The best guess at what the lost site gave it, to tell what has been withdrawn since.
    guess = Sent(frozenset(), counter, "", keep_terms(site, plan_for(site, door).terms))
    return replace(
        unit,
        recovery=Recovery.AWAITED,
        asked_after=counter,
        unreadable=frozenset(),
        counter=counter,
        sent=(*unit.sent, guess),
    )
