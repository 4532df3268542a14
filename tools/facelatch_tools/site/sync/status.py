"""Whether each door does what the site wants, and if not, who could still get in there."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache

from facelatch.core.access.needs import Factor, parse_needs
from facelatch.sentences import entry_sentence
from facelatch.store import messages_v1
from facelatch.store.audit import Entry
from facelatch.store.messages import Plan
from facelatch.store.unit import Setup, zone_named
from facelatch.store.unit_logs import DAY_S
from facelatch_tools.site.access.plans import digest_of, flatten, plan_for
from facelatch_tools.site.records import DoorRecord, FormerPerson, Person, UnitRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.terms import (
    admitted_beyond,
    possible_terms,
    stands_open_beyond,
)
from facelatch_tools.site.wording import hours_in_words, listed

_SILENT_AFTER_DAYS = 30


@dataclass(frozen=True)
class DoorStatus:
    door: str
    id: str
    timezone: str
    needs: str
    open_periods: str | None
    paired: bool
    up_to_date: bool
    """It has confirmed what the site wants now, and no stick in existence can undo that."""
    could_still_get_in: list[str]
    """Everyone whom it may admit when the site would not."""
    removed_but_admitted: list[str]
    """Those of them who have been removed."""
    pack: str | None
    problems: list[str]
    removed: bool
    alarms: list[str]
    """Those that its log has brought, and that no administrator has marked as seen."""
    clock_is_unset: bool
    heard_s: float | None
    """When the site last collected anything new from it."""
    account: str | None
    """Its unit's id, which is its name at a broker."""
    commands: bool

    @property
    def state(self) -> str:
        if self.removed:
            return "removed"
        return (
            "up to date" if self.up_to_date else "NEEDS A SYNC" if self.paired else "no receipt yet"
        )

    @property
    def warnings(self) -> list[str]:
        removed = set(self.removed_but_admitted)
        others = [name for name in self.could_still_get_in if name not in removed]
        risks = ("Removed, but could", self.removed_but_admitted), ("Could", others)
        named = [f"{start} still get in: {listed(names)}." for start, names in risks if names]
        clock = "Its clock is not set, so it refuses everyone who has hours or dates."
        days = int((time.time() - self.heard_s) / DAY_S) if self.heard_s else 0
        silence = [f"It has not been heard from for {days} days."] * (days > _SILENT_AFTER_DAYS)
        return [*named, *self.alarms, *[clock] * self.clock_is_unset, *silence, *self.problems]

    @property
    def needs_attention(self) -> int:
        """0 if it does not, and more the more urgent it is."""
        urgent = bool(self.alarms) + bool(self.could_still_get_in)
        return urgent + bool(self.warnings or not self.up_to_date)

    def __str__(self) -> str:
        return " ".join([f"{self.door}: {self.state}.", *self.warnings])


def door_statuses(site: Site) -> list[DoorStatus]:
    """A removed door is listed for as long as its unit may open it."""
    with site.vault.snapshot():
        return site.remembered(
            "statuses", (site.vault.version, date.today()), lambda: _door_statuses(site)
        )


def _door_statuses(site: Site) -> list[DoorStatus]:
    units = [unit for unit in site.doors.units() if unit.state != "gone"]
    recovering, label = any(unit.holds_up_recovery for unit in units), cache(site.people.label)
    return [
        _status(site, door, own, recovering, label)
        for door in site.doors.all_ever()
        if (own := [unit for unit in units if unit.door_id == door.id])
    ]


def still_admitted_at(site: Site, people: Iterable[Person | FormerPerson]) -> dict[str, list[str]]:
    """By person id, the doors that may admit each when the site would not."""
    doors: dict[str, list[str]] = {person.id: [] for person in people}
    with site.vault.snapshot():
        present, layout = [*filter(None, map(site.people.get, doors))], site.layout()
        units = [unit for unit in site.doors.units() if unit.state != "gone"]
        for door in site.doors.all_ever():
            wanted = flatten(door, present, layout).terms
            held = (t for u in units if u.door_id == door.id for t in possible_terms(site, u))
            for id_ in {i for terms in held for i in admitted_beyond(terms, wanted, set(doors))}:
                doors[id_].append(door.name)
    return doors


def needs_warnings(site: Site, door: DoorRecord) -> list[str]:
    """What an administrator should know on choosing which proofs a door asks for."""
    policy, warnings = Setup.of(plan_for(site, door), None).policy, []
    if names := sorted(site.people.label(id_) for id_, r in policy.rules.items() if not r.needs):
        warnings.append(
            f"These lack a proof that {door.name} needs, and cannot get in: {listed(names)}."
        )
    if frozenset([Factor.PIN]) in parse_needs(door.needs):
        warnings.append(
            f"Anyone's PIN alone now opens {door.name}, so each makes a guess likelier. "
            "Use 8 digits or more. A PIN that two people share opens nothing alone."
        )
    return warnings


def _status(
    site: Site,
    door: DoorRecord,
    units: list[UnitRecord],
    recovering: bool,
    label: Callable[[str], str],
) -> DoorStatus:
    plan = plan_for(site, door)
    wanted = site.remembered(("terms", door.id), plan, lambda: plan.terms)
    held = [terms for unit in units for terms in possible_terms(site, unit)]
    beyond = {id_ for terms in held for id_ in admitted_beyond(terms, wanted)}
    unit = next((unit for unit in units if unit.state == "in use"), None)
    shortfalls = [line for each in units for line in _recovery_problems(each)]
    if recovering and not shortfalls:
        shortfalls.append("It is given only withdrawals until the other doors have answered.")
    if any(terms.rules and terms.threshold_rise < wanted.threshold_rise for terms in held):
        shortfalls.append("It may still use the lower threshold, for everyone.")
    if any(stands_open_beyond(terms, wanted) for terms in held):
        shortfalls.append("It may still stand open, for anyone, in periods that were withdrawn.")
    if any(terms.link.in_common(wanted.link) != terms.link for terms in held):
        shortfalls.append("It may still obey commands, or give out names, as is no longer allowed.")
    shortfalls += _unit_problems(site, unit, plan) if unit else []
    notes = [f"Its log: {each.log_trouble}." for each in units if each.log_trouble]
    if unit and (report := unit.report) and report.flashed_over:
        stays = (pack := site.settings.pack) and pack.id == report.flashed_over
        fate = "It stays until the site chooses another" if stays else "The next sync replaces it"
        notes.append(f"A technician flashed the pack {report.pack_id} on it. {fate}.")
    if any(each.state == "retired" for each in units):
        notes.append(
            "Its old unit lets people in until it has had a stick. If that unit is gone for good, "
            f'give it up (`facelatch doors forget "{door.name}"`).'
        )
    return DoorStatus(
        door.name,
        door.id,
        door.timezone,
        door.needs,
        None if door.open_periods is None else hours_in_words(door.open_periods, site.names()),
        bool(unit and unit.unit_keys),
        bool(unit and not beyond and not shortfalls and _has_confirmed(site, unit, plan)),
        sorted(map(label, beyond)),
        sorted(map(label, beyond.difference(site.people.ids()))) if beyond else [],
        unit.report.pack_id if unit and unit.report else None,
        shortfalls + notes,
        door.removed,
        [_alarm_sentence(alarm, door.timezone) for each in units for alarm in each.alarms],
        bool(unit and unit.clock_is_unset),
        unit.heard_s if unit else None,
        unit.id if unit else None,
        door.link.commands,
    )


def _alarm_sentence(alarm: Entry, timezone: str) -> str:
    when = datetime.fromtimestamp(alarm.unix_s, zone_named(timezone))
    said = entry_sentence(alarm.event, None, alarm.detail).removesuffix(".")
    return f"{said}, on {when:%Y-%m-%d at %H:%M}."


def _has_confirmed(site: Site, unit: UnitRecord, plan: Plan) -> bool:
    settings, report = site.settings, unit.report
    if not (report and settings.pack and settings.pack.id in (report.pack_id, report.flashed_over)):
        return False
    digest = site.remembered(
        ("digest", unit.id), (plan, settings.pack), lambda: digest_of(plan, settings)
    )
    return {report.digest, *(sent.digest for sent in unit.sent)} == {digest}


def _recovery_problems(unit: UnitRecord) -> list[str]:
    if unit.unreadable:
        return [
            "It has had changes that this site did not make and cannot read. Make any withdrawals "
            "again, and then end the recovery (`facelatch recover --accept`)."
        ]
    if unit.asked is not None:
        return [
            "It may know of changes that this site does not. Take it a new stick, and read that."
        ]
    return []


def _unit_problems(site: Site, unit: UnitRecord, plan: Plan) -> list[str]:
    settings, report, problems = site.settings, unit.report, []
    if report and report.pack_trouble:
        problems.append(f"It is not on the site's pack. {report.pack_trouble}")
    if report and len(settings.keys) > 1 and report.site_key_id != settings.keys[-1].public.id:
        cure = "Upgrade it, and sync it." if unit.understands == 1 else "Sync it."
        problems.append(f"It still obeys copies of the site from before the new passphrase. {cure}")
    if report and report.last_log_number > unit.log_head.number:
        problems.append("Part of its log is still waiting. Write the stick, and sync it again.")
        if alarm := report.waiting_alarm:
            problems.append(f"That part has this. {_alarm_sentence(alarm, plan.timezone)}")
    if unit.understands == 1:
        if left_out := [m.id for m in plan.members if not messages_v1.Rules.of(m.rules)]:
            names = listed(sorted(map(site.people.label, left_out)))
            problems.append(
                f"Until it is upgraded it cannot obey the rules of {names}, who are left out."
            )
        if plan.open_periods is not None:
            problems.append("Until it is upgraded it takes its open periods from its own config.")
        if plan.erased or plan.keep_log_days:
            problems.append("Until it is upgraded it erases and deletes nothing from its own log.")
    tag = settings.pack and settings.pack.embedder_tag
    faceless = (
        site.people.get(m.id)
        for m in plan.members
        if tag and m.templates and tag not in m.templates
    )
    if names := listed(sorted(site.people.label(p.id) for p in faceless if p and not p.photos)):
        problems.append(f"It cannot recognise {names} with this pack. Enrol photos of them.")
    return problems
