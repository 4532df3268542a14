"""A site's doors: adding them, what each should hold, and where each stands."""

import hashlib
from dataclasses import dataclass
from zoneinfo import available_timezones

import msgspec
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.envelopes import Keys, new_code, seal_invitation
from facelatch.store.messages import Invitation
from facelatch_tools.site.records import Door, Person, Removal, clean_name, name_key
from facelatch_tools.site.site import Site


@dataclass(frozen=True)
class DoorStatus:
    door: str
    timezone: str
    paired: bool
    up_to_date: bool
    removed_but_admitted: list[str]
    pack: str | None
    problems: list[str]

    def __str__(self) -> str:
        state = (
            "up to date" if self.up_to_date else "NEEDS A SYNC" if self.paired else "no receipt yet"
        )
        names = ", ".join(self.removed_but_admitted)
        risks = [f"Removed, but could still get in: {names}."] if names else []
        return " ".join([f"{self.door}: {state}.", *risks, *self.problems])


class Doors:
    def __init__(self, site: Site) -> None:
        self._site, self._vault = site, site.vault

    def all(self) -> list[Door]:
        return sorted(self._vault.every("door", Door), key=lambda door: door.name)

    def find(self, name: str) -> Door | None:
        return next((door for door in self.all() if name_key(door.name) == name_key(name)), None)

    def named(self, name: str) -> Door:
        if (door := self.find(name)) is None:
            raise FacelatchError(f"There is no door named {name}. See `facelatch doors list`.")
        return door

    def store(self, door: Door) -> None:
        self._vault.store("door", door.id, door)

    def add(self, name: str, timezone: str, *, again: bool = False) -> str:
        """Return the pairing code, which is stored nowhere."""
        name = clean_name(name)
        if name.casefold() in ("all", "none") or set(name) & set(",;"):
            raise FacelatchError('A door cannot be named "all" or "none", or have , or ; in it.')
        timezone = checked_timezone(timezone)
        with self._vault.transaction():
            old = self.find(name)
            if old and not again:
                raise FacelatchError(f"{old.name} is already a door. For a new code, add --again.")
            first, site = Keys.from_code(code := new_code()), self._site.settings.keys.public
            invitation = seal_invitation(Invitation(1, name, site.verify, site.public), first)
            door = Door(name, timezone, first.public, invitation)
            if old:
                self._vault.erase(old.id)
                door = replace(door, may_hold=old.may_hold)
            self.store(door)
        return code

    def remove(self, name: str) -> Door:
        with self._vault.transaction():
            door, key = self.named(name), name_key(name)
            self._vault.erase(door.id)
            for person in self._site.people():  # or a later door of that name would admit them
                if person.doors and key in person.doors:
                    self._site.update(replace(person, doors=person.doors - {key}))
            self.forget_settled_names()
        return door

    def remove_person(self, name: str) -> list[str]:
        """Return the doors that will let them in until they are synced."""
        with self._vault.transaction():
            person = self._site.named(name)
            waiting = [d.name for d in self.all() if person.id in d.may_hold or d.standing_is_stale]
            self._site.remove(name, keep_name=bool(waiting))
        return waiting

    def forget_settled_names(self) -> None:
        held = frozenset[str]().union(*(door.may_hold for door in self.all()))
        for removal in list(self._vault.every("removal", Removal)):
            if removal.name and removal.id not in held:
                self._vault.store("removal", removal.id, Removal(removal.id, None))

    def members(self, door: Door) -> list[Person]:
        key = name_key(door.name)
        people = (p for p in self._site.people() if p.doors is None or key in p.doors)
        return sorted(people, key=lambda person: person.id)

    def digest(self, door: Door) -> str:
        """Changes whenever what the door should hold does."""
        settings = self._site.settings
        content = (
            [(p.id, p.name, p.photos, p.rules) for p in self.members(door)],
            self._vault.ids("removal"),
            sorted(settings.holidays),
            door.timezone,
            sorted(settings.thresholds.items()),
            settings.pack and settings.pack.id,
        )
        return hashlib.sha256(msgspec.msgpack.encode(content)).hexdigest()

    def statuses(self) -> list[DoorStatus]:
        removals = list(self._vault.every("removal", Removal))
        return [self._status(door, removals) for door in self.all()]

    def _status(self, door: Door, removals: list[Removal]) -> DoorStatus:
        standing, wanted = door.standing, self._site.settings.pack
        problems = [f"Its log: {door.log_trouble}."] if door.log_trouble else []
        if standing and standing.pack_trouble:
            problems.append(f"It is not on the site's pack. {standing.pack_trouble}")
        if door.standing_is_stale:
            problems.append("Read its receipt, so that this restored site learns its removals.")
        current = bool(standing and wanted and standing.pack_id == wanted.id) and (
            standing is not None and standing.digest == self.digest(door)
        )
        return DoorStatus(
            door.name,
            door.timezone,
            door.own is not None,
            current and not door.standing_is_stale,
            sorted(r.name or "someone" for r in removals if r.id in door.may_hold),
            standing.pack_id if standing else None,
            problems,
        )


def checked_timezone(name: str) -> str:
    known = {zone.casefold(): zone for zone in available_timezones()}
    if name.strip().casefold() not in known:
        raise FacelatchError(f"{name} is not a time zone. Give one like Europe/Istanbul.")
    return known[name.strip().casefold()]
