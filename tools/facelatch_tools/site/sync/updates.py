"""Makes each unit's next update, as bytes for any transport."""

import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store import messages_v1
from facelatch.store.envelopes import seal_update, seal_update_v1
from facelatch.store.messages import FORMAT, LinkRules, Plan, Update
from facelatch.terminal import progress
from facelatch_tools.site.access.plans import digest_of, plan_for
from facelatch_tools.site.people.portraits import Portraits
from facelatch_tools.site.records import DoorRecord, Sent, UnitRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.recovery import seal_copy
from facelatch_tools.site.sync.terms import keep_terms
from facelatch_tools.site.upgrades.labels import Labels

_BATCH = 20


@dataclass(frozen=True)
class Parcel:
    """All that goes to one unit, but for the model files."""

    unit: UnitRecord
    update: Update
    rosters: dict[int, bytes]
    """The update, sealed in each format that the unit may understand."""

    @property
    def invitation(self) -> bytes | None:
        unpaired = self.unit.unit_keys is None and self.unit.state == "in use"
        return self.unit.invitation if unpaired else None


def embed_everyone(site: Site) -> list[str]:
    """For the pack before too, so that a door that goes back still knows everyone.

    Return a warning for whatever fails, as that must not hold up a withdrawal.
    """
    if site.settings.pack is None:
        site.use_pack(site.pack())
    settings, warnings = site.settings, []
    packs = {m.embedder_tag: m for m in (settings.previous_pack, settings.pack) if m}
    stale = [p for p in site.people.all() if p.photos and p.templates.keys() != packs.keys()]
    try:
        makers = {tag: Portraits(site.stored_pack(m)) for tag, m in packs.items() if stale}
    except FacelatchError as error:
        return [f"Nobody could be embedded for the site's pack. {error}"]
    # A few at a time, so that other changes need not wait for them all.
    for start in progress(range(0, len(stale), _BATCH), "Embedding"):
        with site.vault.transaction():
            for person in filter(None, (site.people.get(p.id) for p in stale[start:][:_BATCH])):
                try:
                    made = {tag: site.template(person, maker) for tag, maker in makers.items()}
                    templates = {tag: template for tag, template in made.items() if template}
                    site.people.store(replace(person, templates=templates))
                except FacelatchError as error:
                    warnings.append(f"{person.name} could not be embedded. {error}")
    return warnings


def next_parcels(site: Site, only: Collection[str] | None = None) -> Iterator[Parcel]:
    """What is sent is stored before any of it is sealed, so the site knows of every stick."""
    with site.vault.transaction():
        doors, every_unit = {d.id: d for d in site.doors.all_ever()}, site.doors.units()
        units = [unit for unit in every_unit if unit.state != "gone"]
        units = [unit for unit in units if only is None or unit.id in only]
        if not units:
            raise FacelatchError("The site has no doors. Add one (`facelatch doors add`).")
        units.sort(key=lambda unit: (doors[unit.door_id].name, unit.state))
        copy = seal_copy(site)
        updates = [_next_update(site, u, doors[u.door_id], every_unit, copy) for u in units]
        settings, labels = site.settings, Labels(site.people)
        if only is None:
            site.log.note("sent")
    packs = [pack for pack in (settings.pack, settings.previous_pack) if pack]
    for unit, update in zip(units, updates, strict=True):
        rosters, reader = {}, unit.unit_keys or unit.pairing_keys
        # A unit of format 1 may have been upgraded since its last receipt, so it gets both.
        rosters[FORMAT] = seal_update(update, settings.keys, reader)
        if _may_need_format_1(unit):
            if _only_asks_in_format_1(unit, update):
                old = messages_v1.Update.asking_for_a_receipt(update, packs[0])
            else:
                names = {m.id: labels.of(m.id, m.name) for m in update.plan.members}
                old = messages_v1.Update.of(update, names, packs)
            rosters[1] = seal_update_v1(old, settings.keys[0], reader)
        yield Parcel(unit, update, rosters)


def plan_for_unit(site: Site, unit: UnitRecord, door: DoorRecord) -> Plan:
    plan = plan_for(site, door)
    return (
        plan
        if unit.state == "in use"
        else replace(plan, members=(), retired=True, open_periods="", link=LinkRules())
    )


def _next_update(
    site: Site, unit: UnitRecord, door: DoorRecord, every_unit: list[UnitRecord], site_copy: bytes
) -> Update:
    settings, plan = site.settings, plan_for_unit(site, unit, door)
    id_, counter = secrets.token_hex(8), unit.counter + 1
    as_format_1 = frozenset([messages_v1.update_id(counter)])
    update = Update(
        2,
        unit.id,
        id_,
        counter,
        unit.follows | as_format_1,
        any(each.holds_up_recovery for each in every_unit),
        plan,
        digest_of(plan, settings),
        frozenset(p.id for p in site.people.all()) - {member.id for member in plan.members},
        frozenset(former.id for former in site.people.all_former()),
        msgspec.json.encode(settings.pack),
        (unit.log_head, *(u.log_head for u in every_unit if u.id != unit.id)),
        site_copy,
        unit.report.pack_id if unit.report else None,
    )
    ids = frozenset([id_])
    if _may_need_format_1(unit) and not _only_asks_in_format_1(unit, update):
        ids |= as_format_1
    terms_id = None if update.only_withdrawals else keep_terms(site, plan.terms)
    sent = (*unit.sent, Sent(ids, counter, update.digest, terms_id))
    asked = None if unit.asked is None else unit.asked | {id_}
    site.doors.store_unit(replace(unit, counter=counter, sent=sent, asked=asked))
    return update


def _may_need_format_1(unit: UnitRecord) -> bool:
    return unit.understands in (None, 1)


def _only_asks_in_format_1(unit: UnitRecord, update: Update) -> bool:
    """Such a unit takes any newer roster whole, so it gets none until its state is known."""
    return update.only_withdrawals or unit.asked is not None
