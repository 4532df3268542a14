"""The site's end of a stick: writes each door's roster, and reads each door's receipt."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.audit import Entry
from facelatch.store.envelopes import open_receipt, seal_update
from facelatch.store.messages import Member, Receipt, Update
from facelatch.store.pack import Pack
from facelatch.store.stick import Kind, Stick
from facelatch.terminal import progress
from facelatch_tools.site.doors import Doors
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.records import Door, LogPart, Removal
from facelatch_tools.site.site import Site


class Courier:
    def __init__(self, site: Site, root: Path) -> None:
        self._site, self._vault, self._doors = site, site.vault, Doors(site)
        self._keys = site.settings.keys
        self._stick = Stick(root, self._keys.public.id)

    def read(self) -> list[str]:
        """Take in every receipt that is sound. Return a line for each that is not."""
        refusals = []
        for door_id in self._vault.ids("door"):
            door = self._vault.load("door", door_id, Door)
            try:
                with self._vault.transaction():
                    self._read_receipt(self._vault.load("door", door_id, Door))
            except FacelatchError as error:
                refusals.append(f"{door.name}: {error}")
        with self._vault.transaction():
            self._doors.forget_settled_names()
        return refusals

    def write(self) -> tuple[dict[str, int], list[str]]:
        """Return how many people each door was given, and any warnings."""
        if not self._doors.all():
            raise FacelatchError("The site has no doors. Add one with `facelatch doors add`.")
        warnings = self.read()
        pack = self._site.pack()
        self._site.use_pack(pack)
        self._embed_everyone()
        self._stick.add_pack(pack)
        # The counters are stored before any is used, so no two rosters ever share one.
        with self._vault.transaction():
            doors = self._doors.all()
            behind = [door.name for door in doors if door.standing_is_stale]
            updates = []
            for door in doors:
                if behind and not door.counter:
                    warnings.append(
                        f"{door.name} gets no roster until this restored site has read the "
                        f"receipts of {', '.join(behind)}, which may know of later removals."
                    )
                else:
                    updates.append((door, self._next_update(door)))
        for door, update in updates:
            self._stick.write(door.id, Kind.PAIRING, None if door.own else door.invitation)
            sealed = seal_update(update, self._keys, door.own or door.first)
            self._stick.write(door.id, Kind.ROSTER, sealed)
        self._stick.drop_other_packs(pack.manifest)
        return {door.name: len(update.members) for door, update in updates}, warnings

    def _embed_everyone(self) -> None:
        """For the pack before too, so that a door that goes back still knows everyone."""
        settings = self._site.settings
        packs: dict[str, Pack] = {
            manifest.embedder_tag: self._site.stored_pack(manifest)
            for manifest in (settings.previous_pack, settings.pack)
            if manifest
        }
        with self._vault.transaction():
            stale = [p for p in self._site.people() if p.templates.keys() != packs.keys()]
            makers = {tag: Portraits(pack) for tag, pack in packs.items() if stale}
            for person in progress(stale, "Embedding"):
                templates = {tag: self._site.template(person, by) for tag, by in makers.items()}
                self._site.update(replace(person, templates=templates))

    def _next_update(self, door: Door) -> Update:
        people, settings = self._doors.members(door), self._site.settings
        assert settings.pack
        may_hold = door.may_hold | {person.id for person in people}
        self._doors.store(replace(door, counter=door.counter + 1, may_hold=may_hold))
        return Update(
            1,
            door.id,
            door.counter + 1,
            self._doors.digest(door),
            door.timezone,
            sorted(settings.holidays),
            [Member(p.id, p.name, p.rules, p.templates) for p in people],
            self._vault.ids("removal"),
            settings.pack,
            door.log_head,
            settings.thresholds,
        )

    def _read_receipt(self, door: Door) -> None:
        if (sealed := self._stick.read(door.id, Kind.RECEIPT)) is None:
            return
        own, receipt = open_receipt(sealed, self._keys, door.first)
        if door.own not in (None, own):
            raise FacelatchError(
                "A second unit has used its pairing code. Make another with `doors add --again`."
            )
        door = self._take_log(replace(door, own=own), receipt)
        if door.standing is None or receipt.standing.generation >= door.standing.generation:
            removed = frozenset(receipt.removed)
            door = replace(
                door,
                standing=receipt.standing,
                standing_is_stale=False,
                counter=max(door.counter, receipt.standing.counter),
                may_hold=(door.may_hold | frozenset(receipt.member_ids)) - removed,
                log_trouble=receipt.log_trouble or door.log_trouble,
            )
        self._doors.store(door)
        self._learn_removals(frozenset(receipt.removed))

    def _learn_removals(self, removed: frozenset[str]) -> None:
        """A door may know of removals made after the backup that this site came from."""
        for person in self._site.people():
            if person.id in removed:
                self._site.remove(person.name, keep_name=True)
        for id_ in removed - set(self._vault.ids("removal")):
            self._vault.store("removal", id_, Removal(id_, None))

    def _take_log(self, door: Door, receipt: Receipt) -> Door:
        marks = [receipt.log_after]
        for entry in receipt.log:
            marks.append(marks[-1].then(entry))
        if door.log_head in marks:
            known = marks.index(door.log_head)
        elif door.log_head == receipt.log_asked:
            known = 0
            trouble = f"it does not follow on from entry {door.log_head.number}, collected earlier"
            door = replace(door, log_trouble=trouble)
        else:  # it answers another stick; the next one will ask from the right place
            return door
        if entries := receipt.log[known:]:
            part = LogPart(door.name, marks[known].number + 1, entries)
            self._vault.store("log", f"{len(self._vault.ids('log')):08}", part)
        return replace(door, log_head=marks[-1])


def collected_log(site: Site) -> Iterator[tuple[str, int, Entry]]:
    """Each entry with its door and number, in the order in which they were collected."""
    for part in site.vault.every("log", LogPart):
        for number, entry in enumerate(part.entries, part.first_number):
            yield part.door, number, entry
