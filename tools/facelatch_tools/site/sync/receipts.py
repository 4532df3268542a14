"""Takes in what units send back, as bytes from any transport."""

import time

from msgspec.structs import replace

from facelatch.core.access.rules import Rules
from facelatch.errors import FacelatchError
from facelatch.store.audit import LogPage, Mark
from facelatch.store.envelopes import open_receipt
from facelatch.store.messages import BLANK, Receipt, Terms
from facelatch.store.rules import encode_rules
from facelatch_tools.site.access.plans import digest_of
from facelatch_tools.site.log.storing import SiteEntry
from facelatch_tools.site.records import FormerPerson, Report, UnitRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.recovery import ask_every_unit, awaited_doors, merge_copy, open_copy
from facelatch_tools.site.sync.terms import (
    admits_anyone,
    drop_unused_terms,
    keep_terms,
    load_terms,
    possible_terms,
)
from facelatch_tools.site.sync.updates import plan_for_unit
from facelatch_tools.site.upgrades.labels import Labels

# A unit that is ahead of the site was written by a lost one, whose later sticks may exist.
_COUNTER_JUMP = 1000


def take_receipt(site: Site, unit_id: str, sealed: bytes) -> list[str]:
    """Return a sentence for each change that was recovered from it."""
    with site.vault.transaction():
        unit, keys = _unit(site, unit_id), site.settings.keys
        unit_keys, receipt = open_receipt(sealed, keys, unit.pairing_keys)
        if unit.unit_keys not in (None, unit_keys):
            raise FacelatchError(
                "A second unit has used its pairing code. Make another (`doors add --again`)."
            )
        site.doors.store_unit(_with_log(site, replace(unit, unit_keys=unit_keys), receipt.log))
        status, last = receipt.status, unit.report
        if last and (status.counter, status.generation) < (last.counter, last.generation):
            return []
        # Retired keys may be in a thief's hands, so only a restored site reads what they sealed.
        trusted = keys if unit.asked is not None else keys[-1:]
        copies = {id_: open_copy(sealed, trusted) for id_, sealed in receipt.site_copies.items()}
        recovered = [line for copy in copies.values() if copy for line in merge_copy(site, copy)]
        recovered += _learn_removals(site, receipt.removed)
        read = frozenset(id_ for id_, copy in copies.items() if copy or id_.startswith(BLANK))
        _take_status(site, _unit(site, unit_id), receipt, read)
        for old in site.doors.units():  # this same board, before it was reset
            has_told_all = old.asked is None or any(copies.values())
            if old.id in receipt.former_unit_ids and old.state == "retired" and has_told_all:
                site.doors.store_unit(replace(old, state="gone", sent=()))
        return recovered


def take_log(site: Site, unit_id: str, page: LogPage) -> None:
    """For a unit whose log the site can read for itself."""
    if page.entries:
        with site.vault.transaction():
            unit = _with_log(site, _unit(site, unit_id), page)
            site.doors.store_unit(replace(unit, log_trouble=page.trouble or unit.log_trouble))


def settle(site: Site) -> None:
    """Call it after a batch of receipts, as one may explain another."""
    with site.vault.transaction():
        doors, settings = {door.id: door for door in site.doors.all_ever()}, site.settings
        for unit in site.doors.units():
            if unit.unreadable and unit.report:
                wanted = digest_of(plan_for_unit(site, unit, doors[unit.door_id]), settings)
                if unit.report.digest == wanted:
                    applied = unit.applied | unit.unreadable
                    unit = replace(unit, applied=applied, unreadable=frozenset(), asked=None)
                    site.doors.store_unit(unit)
            if unit.state == "retired" and unit.report and unit.asked is None:
                collected = unit.report.last_log_number <= unit.log_head.number
                if collected and not any(map(admits_anyone, possible_terms(site, unit))):
                    site.doors.store_unit(replace(unit, state="gone", sent=()))
        drop_unused_terms(site)
        site.delete_old_log_entries()


def _unit(site: Site, unit_id: str) -> UnitRecord:
    return site.vault.load("unit", unit_id, UnitRecord)


def _take_status(site: Site, unit: UnitRecord, receipt: Receipt, read: frozenset[str]) -> None:
    status, page = receipt.status, receipt.log
    digest, old_plan = status.digest, unit.last_plan_of_format_1
    if old_plan and digest in old_plan.ids:  # so that is what this roster, until now unknown, held
        digest, known = (
            old_plan.digest,
            replace(old_plan, ids=status.applied, counter=status.counter),
        )
        unit = replace(unit, sent=(known, *(s for s in unit.sent if s.counter != status.counter)))
    written_here = digest and digest in {sent.digest for sent in unit.sent}
    unknown = frozenset() if written_here else status.applied - unit.follows - read
    answered = receipt.answers in (unit.asked or ())
    if unknown and not awaited_doors(site):
        site.doors.store_unit(replace(unit, excused=False))
        ask_every_unit(site, again=False)
        unit, answered = _unit(site, unit.id), answered or receipt.answers in unit.follows
    report = Report(
        status.counter,
        status.generation,
        digest,
        keep_terms(site, status.terms or _terms_of_format_1(site, unit, receipt, digest)),
        status.pack_id,
        status.pack_trouble,
        status.site_key_id,
        page.last_number,
        page.waiting_alarm,
        status.flashed_over,
        receipt.answers,
    )
    asked: frozenset[str] | None
    if unknown:
        asked = unit.asked or frozenset()
        # A receipt that answers some other stick was not asked for these, and the next will be.
        unreadable = unknown & receipt.site_copies.keys() if answered else unit.unreadable & unknown
    else:
        asked, unreadable = None if answered else unit.asked, frozenset()
    ahead = status.counter > unit.counter
    site.doors.store_unit(
        replace(
            unit,
            understands=receipt.understands,
            counter=status.counter + _COUNTER_JUMP if ahead else unit.counter,
            # The unit refuses whatever was written before its latest.
            sent=tuple(
                s for s in unit.sent if s.counter >= status.counter and (s.ids or not answered)
            ),
            applied=status.applied - unknown,
            report=report,
            asked=asked,
            excused=unit.excused and asked is not None and not unreadable,
            unreadable=unreadable,
            log_trouble=page.trouble or unit.log_trouble,
        )
    )


def _terms_of_format_1(site: Site, unit: UnitRecord, receipt: Receipt, digest: str) -> Terms:
    """Such a receipt has ids alone. In a roster that is not known, they may have no limits."""
    ids = receipt.member_ids
    for sent in unit.sent:
        if digest and sent.digest == digest and sent.terms_id:
            terms = load_terms(site, sent.terms_id)
            return replace(terms, rules={id_: terms.rules[id_] for id_ in terms.rules.keys() & ids})
    return Terms(rules=dict.fromkeys(ids, encode_rules(Rules())))


def _learn_removals(site: Site, removed: frozenset[str]) -> list[str]:
    """Even a unit that keeps no copy of the site knows of the removals that it was sent."""
    sentences = []
    for person in filter(None, map(site.people.get, sorted(removed))):
        site.people.store_former(FormerPerson.of(person))
        site.log.note("recovered", "was removed", person=person.id)
        sentences.append(f"Recovered: {person.name} was removed.")
    return sentences


def _with_log(site: Site, unit: UnitRecord, page: LogPage) -> UnitRecord:
    """Add the entries that are new. A board that is paired again carries on its old log."""
    marks = [page.after, *(Mark(n, h) for n, h in enumerate(page.hashes, page.after.number + 1))]
    heads = {each.log_head for each in site.doors.units() if each.log_head.number}
    known = max((n for n, mark in enumerate(marks) if mark in heads), default=None)
    if known is None:
        if unit.log_head.number and unit.log_head != page.asked:
            return unit  # it answers another stick; the next one will ask from the right place
        if last := unit.log_head.number:
            unit = replace(
                unit, log_trouble=f"it does not follow on from entry {last}, collected earlier"
            )
        known = 0
    if new := page.entries[known:]:
        for guest in filter(
            None, (site.people.get(e.person or "") for e in new if e.event == "granted")
        ):
            if guest.once and not guest.suspended:  # so that the other doors refuse the code too
                site.people.change(guest.id, {"suspended": True})
        labels, now = Labels(site.people), time.time()
        raised = (e for e in new if e.event == "alarm" and "active=True" in e.detail)
        alarms = {e.detail: replace(e, person=None) for e in (*unit.alarms, *raised)}
        unit = replace(
            unit, alarms=(*alarms.values(),), clock_is_unset=not new[-1].time_trusted, heard_s=now
        )
        site.log.add(
            [
                SiteEntry(
                    e.unix_s,
                    e.time_trusted,
                    unit.door_id,
                    number,
                    e.event,
                    e.person and labels.person_id(e.person),
                    e.detail,
                    collected_s=None if e.time_trusted else now,
                )
                for number, e in enumerate(new, marks[known].number + 1)
            ]
        )
    return replace(unit, log_head=marks[-1])
