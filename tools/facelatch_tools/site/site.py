"""An open site: its people, doors, log and settings. `opening` makes and unlocks one."""

import time
from collections.abc import Callable, Collection
from datetime import date
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.messages import Member
from facelatch.store.pack import Manifest, Pack
from facelatch.store.unit_logs import DAY_S
from facelatch_tools.packs.build import default_pack
from facelatch_tools.site.access.doors import Doors
from facelatch_tools.site.access.groups import Groups
from facelatch_tools.site.log.storing import SiteLog
from facelatch_tools.site.people.people import People, template_of
from facelatch_tools.site.people.portraits import Portraits
from facelatch_tools.site.records import Layout, Person, Settings, edited
from facelatch_tools.site.vault import Vault
from facelatch_tools.site.wording import counted

T = TypeVar("T")

MembersMade = dict[str, tuple[Person, dict[str, Member | None]]]
"""By person id, what `flatten` made of them, for each kind of door that they have."""


class Site:
    def __init__(self, vault: Vault) -> None:
        self.vault, self.log = vault, SiteLog(vault)
        self.doors = Doors(vault, self.log)
        self.groups = Groups(vault, self.log)
        self.people = People(vault, self.log, self.names)
        self.members_made: MembersMade = {}
        self._remembered: dict[object, tuple[object, Any]] = {}

    def remembered(self, key: object, depends_on: object, work: Callable[[], T]) -> T:
        """The result of some work, which is done again only when `depends_on` differs."""
        if key not in self._remembered or self._remembered[key][0] != depends_on:
            self._remembered[key] = depends_on, work()
        return cast(T, self._remembered[key][1])

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.vault.close()

    @property
    def settings(self) -> Settings:
        return self.vault.load("settings", "settings", Settings)

    def names(self) -> dict[str, str]:
        """Of doors, groups and schedules, by id."""
        return self.doors.names() | self.groups.names()

    def layout(self) -> Layout:
        erased = filter(None, (former.erasure for former in self.people.all_former()))
        return Layout(
            self.settings,
            {group.id: group for group in self.groups.all()},
            {schedule.reference: schedule.hours for schedule in self.groups.schedules()},
            tuple(sorted(erased, key=lambda erasure: erasure.person)),
        )

    def give_new_people(self, *, all_doors: bool) -> None:
        with self.vault.transaction():
            self.store_settings(edited(self.settings, {"new_people_get_all_doors": all_doors}))
            self.log.note("setting", f"new people get {'all' if all_doors else 'no'} doors")

    def store_settings(self, settings: Settings) -> None:
        """Call it in the transaction in which they were read."""
        self.vault.store("settings", "settings", settings)

    def change_holidays(self, add: Collection[date] = (), remove: Collection[date] = ()) -> None:
        with self.vault.transaction():
            old = self.settings
            days = old.holidays.union(add).difference(remove)
            self.store_settings(edited(old, {"holidays": days}))
            for day in sorted(days ^ old.holidays):
                self.log.note(
                    "setting", f"{day} is {'now' if day in days else 'no longer'} a holiday"
                )

    def raise_threshold(self, pack: Pack, threshold: float) -> None:
        with self.vault.transaction():
            rise = max(pack.contents.matching.rise_to(threshold), self.settings.threshold_rise)
            self.store_settings(edited(self.settings, {"threshold_rise": rise}))
            self.log.note("setting", f"the threshold was raised to {threshold:g}")

    def threshold(self, pack: Pack) -> float:
        return pack.contents.matching.raised_by(self.settings.threshold_rise)

    def keep_log_for(self, days: int | None) -> None:
        """None keeps it for ever."""
        with self.vault.transaction():
            self.store_settings(edited(self.settings, {"keep_log_days": days}))
            self.log.note(
                "setting", f"the log is kept for {counted(days, 'day') if days else 'ever'}"
            )
            self.delete_old_log_entries()

    def delete_old_log_entries(self) -> None:
        if days := self.settings.keep_log_days:
            self.log.delete_before(time.time() - days * DAY_S)

    def pack(self) -> Pack:
        manifest = self.settings.pack
        return self.stored_pack(manifest) if manifest else default_pack()

    def stored_pack(self, manifest: Manifest) -> Pack:
        """Read whole, so that it still works once the site is closed."""
        files = {name: self.vault.get("model", sha256) for name, sha256 in manifest.sha256.items()}
        return Pack(manifest, files.__getitem__)

    def use_pack(self, pack: Pack) -> None:
        """The site keeps its pack, so that a backup is whole and an upgrade changes nothing."""
        with self.vault.transaction():
            current = self.settings.pack
            if current == pack.manifest:
                return
            for name, sha256 in pack.manifest.sha256.items():
                self.vault.put("model", sha256, pack.read(name))
            settings = edited(self.settings, {"pack": pack.manifest})
            self.store_settings(replace(settings, previous_pack=current))
            self.log.note("setting", f"the pack is {pack.manifest.id}")
            needed = {h for kept in (pack.manifest, current) if kept for h in kept.sha256.values()}
            for sha256 in set(self.vault.ids("model")) - needed:
                self.vault.delete("model", sha256)

    def roll_back_pack(self) -> Manifest:
        with self.vault.transaction():
            if (previous := self.settings.previous_pack) is None:
                raise FacelatchError("The site has had only one pack. There is none to go back to.")
            self.use_pack(self.stored_pack(previous))
        return previous

    def template(self, person: Person, portraits: Portraits) -> bytes | None:
        """For this embedder. It is None for someone who has no photos to make it from."""
        stored = person.templates.get(portraits.embedder.tag)
        if stored or not person.photos:
            return stored
        return template_of(portraits.embed(crop) for crop in self.people.crops(person))
