"""A site's doors, and the units that are or were at them."""

import difflib
import uuid
from zoneinfo import available_timezones

from msgspec.structs import replace

from facelatch.core.access.needs import format_needs, parse_needs
from facelatch.errors import FacelatchError
from facelatch.store.commands import hash_of_code
from facelatch.store.envelopes import Keys, new_code, seal_invitation
from facelatch.store.messages import Invitation
from facelatch_tools.site.log.storing import SiteLog
from facelatch_tools.site.records import (
    DoorRecord,
    Schedule,
    Settings,
    UnitRecord,
    clean_name,
    edited,
    name_key,
)
from facelatch_tools.site.vault import Vault
from facelatch_tools.site.wording import hours_in_words


class Doors:
    def __init__(self, vault: Vault, log: SiteLog) -> None:
        self._vault, self._log = vault, log

    def all(self) -> list[DoorRecord]:
        return [door for door in self.all_ever() if not door.removed]

    def all_ever(self) -> list[DoorRecord]:
        """Removed doors stay, for the log to name them."""
        return sorted(self._vault.every("door", DoorRecord), key=lambda d: (d.removed, d.name))

    def names(self) -> dict[str, str]:
        return {door.id: door.name for door in self.all()}

    def find(self, name: str) -> DoorRecord | None:
        return next((d for d in self.all() if name_key(name) in (name_key(d.name), d.id)), None)

    def one(self, name: str) -> DoorRecord:
        if (door := self.find(name)) is None:
            raise no_such("door named", name, list(self.names().values()))
        return door

    def units(self) -> list[UnitRecord]:
        return self._vault.every("unit", UnitRecord)

    def units_at(self, door: DoorRecord) -> list[UnitRecord]:
        """Those that may still open it."""
        return [u for u in self.units() if u.door_id == door.id and u.state != "gone"]

    def add(self, name: str, timezone: str) -> str:
        """Return the pairing code, which is stored nowhere."""
        with self._vault.transaction():
            if old := self.find(name):
                raise FacelatchError(
                    f"{old.name} is already a door. It can be given a new code (`--again`)."
                )
            door = DoorRecord(uuid.uuid4().hex, _door_name(name), checked_timezone(timezone))
            self.store(door)
            self._log.note("door_added", door.timezone, door=door.id)
            return self._invite_a_unit(door)

    def replace_unit(self, name: str) -> str:
        """Return a new pairing code. The old unit is told to admit nobody at its next sync."""
        with self._vault.transaction():
            self._retire_units(door := self.one(name))
            self._log.note("door_changed", "it has a new pairing code", door=door.id)
            return self._invite_a_unit(door)

    def change(
        self,
        which: str,
        *,
        name: str | None = None,
        timezone: str | None = None,
        needs: str | None = None,
        open_periods: str | None = None,
    ) -> None:
        """Whatever is None stays as it is."""
        with self._vault.transaction():
            door, changes = self.one(which), {}
            if name is not None:
                if self.find(name) not in (None, door):
                    raise FacelatchError(f"{name} is already a door. Choose another name.")
                changes["name"] = _door_name(name)
            if timezone is not None:
                changes["timezone"] = checked_timezone(timezone)
            if needs is not None:
                try:
                    changes["needs"] = format_needs(parse_needs(needs))
                except ValueError as error:
                    raise FacelatchError(f"{door.name}, needs: {error}.") from error
            if open_periods is not None:
                changes["open_periods"] = open_periods
            self.store(edited(door, changes))
            schedules = {each.id: each.name for each in self._vault.every("schedule", Schedule)}
            for field, value in changes.items():
                if value != (old := getattr(door, field)):
                    what = f"{field} from {old} to {value}"
                    if field == "open_periods":
                        what = f"it stands open {hours_in_words(value, schedules)}"
                    self._log.note("door_changed", what, door=door.id)

    def allow_on_the_link(
        self, which: str, *, commands: bool | None = None, names: bool | None = None
    ) -> None:
        """None leaves it as it is. Ending commands ends Home Assistant's code for good."""
        with self._vault.transaction():
            link = (door := self.one(which)).link
            if commands is not None:
                link = replace(
                    link, commands=commands, code_hash=link.code_hash if commands else None
                )
            if (link := link if names is None else replace(link, names=names)) != door.link:
                self.store(edited(door, {"link": link}))
                what = f"takes {'no ' * (not link.commands)}commands"
                what += f" and gives {'no ' * (not link.names)}names"
                self._log.note("door_changed", f"over the link it {what}", door=door.id)

    def new_home_code(self, which: str) -> str:
        """Return the code with which Home Assistant may command it, in place of any other."""
        with self._vault.transaction():
            if not (door := self.one(which)).link.commands:
                raise FacelatchError(
                    f"{door.name} takes no commands. Allow them (`doors edit --commands yes`)."
                )
            link = replace(door.link, code_hash=hash_of_code(code := new_code()))
            self.store(edited(door, {"link": link}))
            self._log.note("door_changed", "Home Assistant has a new code", door=door.id)
        return code

    def clear_log_warning(self, name: str) -> None:
        with self._vault.transaction():
            for unit in self.units_at(door := self.one(name)):
                if unit.log_trouble:
                    self.store_unit(replace(unit, log_trouble=None))
                    cleared = f"this warning of its log was cleared: {unit.log_trouble}"
                    self._log.note("door_changed", cleared, door=door.id)

    def mark_alarms_seen(self, name: str) -> None:
        with self._vault.transaction():
            for unit in self.units_at(door := self.one(name)):
                if unit.alarms:
                    self.store_unit(replace(unit, alarms=()))
                    self._log.note("door_changed", "its alarms were marked as seen", door=door.id)

    def remove(self, name: str) -> DoorRecord:
        with self._vault.transaction():
            self._retire_units(door := self.one(name))
            self.store(replace(door, removed=True))
            self._log.note("door_removed", door=door.id)
        return door

    def forget_old_units(self, name: str) -> None:
        """Take the administrator's word that a door's retired units can open nothing."""
        with self._vault.transaction():
            doors = {door.id for door in self.all_ever() if name_key(door.name) == name_key(name)}
            units = [u for u in self.units() if u.door_id in doors and u.state == "retired"]
            if not units:
                raise FacelatchError(
                    f"No old unit of {name} is awaited. Check the name (`facelatch doors list`)."
                )
            for unit in units:
                self.store_unit(replace(unit, state="gone", sent=()))
                self._log.note("door_changed", "its old unit was given up", door=unit.door_id)

    def store(self, door: DoorRecord) -> None:
        self._vault.store("door", door.id, door)

    def store_unit(self, unit: UnitRecord) -> None:
        self._vault.store("unit", unit.id, unit)

    def _invite_a_unit(self, door: DoorRecord) -> str:
        """It gives the site's first keys, which name its folder. A roster hands over from them."""
        site = self._vault.load("settings", "settings", Settings).keys[0].public
        keys = Keys.from_code(code := new_code())
        invitation = seal_invitation(Invitation(1, door.name, site.verify, site.public), keys)
        self.store_unit(UnitRecord(door.id, keys.public, invitation))
        return code

    def _retire_units(self, door: DoorRecord) -> None:
        """One that no stick was ever written for has nothing to give up."""
        for unit in self.units_at(door):
            self.store_unit(replace(unit, state="retired" if unit.counter else "gone"))


def this_machines_timezone() -> str:
    import tzlocal

    return tzlocal.get_localzone_name() or "UTC"


def checked_timezone(name: str) -> str:
    known, typed = {zone.casefold(): zone for zone in available_timezones()}, name_key(name)
    if typed not in known:
        city = typed.replace(" ", "_").rpartition("/")[2]
        like = [zone for key, zone in sorted(known.items()) if key.endswith(f"/{city}")]
        raise FacelatchError(
            f"{name} is not a time zone. Give one like {like[0] if like else 'Europe/Istanbul'}."
        )
    return known[typed]


def no_such(what: str, typed: str, known: list[str]) -> FacelatchError:
    """Names what was mistyped, and what may have been meant."""
    by_key, key = {name_key(name): name for name in sorted(known)}, name_key(typed)
    near = [k for k in by_key if key in k][:5] or difflib.get_close_matches(key, by_key, 3)
    if near:
        cure = f"Did you mean {' or '.join(by_key[each] for each in near)}?"
    else:
        cure = f"Give one of {', '.join(by_key.values())}." if 0 < len(known) < 50 else "Check it."
    return FacelatchError(f"There is no {what} {typed}. {cure}")


def _door_name(name: str) -> str:
    name = clean_name(name)
    if name.casefold() in ("all", "none") or set(name) & set(",;"):
        raise FacelatchError('A door cannot be named "all" or "none", or have , or ; in it.')
    return name
