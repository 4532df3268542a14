"""Flattens a site into each door's plan.

What `flatten` returns is what is signed, what is hashed for "up to date", and what `why` and
`replay` explain. Nothing else decides who may use a door.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import msgspec
import numpy as np
from msgspec.structs import replace

from facelatch.core.access import Rules, Span
from facelatch.core.hours import parse_hours
from facelatch.core.narrowing import is_within
from facelatch.store.messages import Member, Plan
from facelatch.store.pack import Pack
from facelatch.store.roster import Roster
from facelatch.store.rules import encode_rules
from facelatch.store.unit import Setup
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.records import Consent, DoorRecord, FormerPerson, Person, Settings
from facelatch_tools.site.site import Site


def flatten(
    door: DoorRecord, people: Iterable[Person], former: Iterable[FormerPerson], settings: Settings
) -> Plan:
    members = (
        Member(person.id, person.name, encode_rules(rules_of(person)), person.templates)
        for person in sorted(people, key=lambda person: person.id)
        if person.templates and may_use(person, door)
    )
    return Plan(
        door.name,
        door.timezone,
        tuple(sorted(settings.holidays)),
        settings.threshold_rise,
        tuple(members),
        tuple(sorted(filter(None, (each.erasure for each in former)), key=lambda e: e.person)),
        settings.keep_log_days,
    )


def may_use(person: Person, door: DoorRecord) -> bool:
    return not door.removed and (person.doors is None or door.id in person.doors)


def gives_more(new: Person, old: Person) -> bool:
    """Whether `new` may come in somewhere or at some time that `old` may not."""
    more_doors = old.doors is not None and (new.doors is None or not new.doors <= old.doors)
    agrees_again = old.consent is Consent.REFUSED and new.consent is not Consent.REFUSED
    # Compared as if neither were suspended, since a suspension may be lifted later.
    rules = (rules_of(replace(person, suspended=False)) for person in (new, old))
    return more_doors or agrees_again or old.suspended > new.suspended or not is_within(*rules)


def rules_of(person: Person) -> Rules:
    start, end = person.start, person.end
    return Rules(
        None if person.hours is None else spans_of(person.hours),
        start.day if start and start.time is None else None,
        end.day if end and end.time is None else None,
        start.as_start if start and start.time else None,
        end.as_end if end and end.time else None,
        person.suspended,
        person.long_unlock,
        person.action,
    )


@lru_cache(1024)
def spans_of(hours: str) -> tuple[Span, ...]:
    return tuple(span for part in hours.split(";") if part for span in parse_hours(part))


def plan_for(site: Site, door: DoorRecord) -> Plan:
    return flatten(door, site.people.all(), site.people.all_former(), site.settings)


def digest_of(plan: Plan, settings: Settings) -> str:
    content = msgspec.msgpack.encode(
        (plan, settings.pack and settings.pack.id), order="deterministic"
    )
    return hashlib.sha256(content).hexdigest()


def faces_of(site: Site, portraits: Portraits, threshold: float = 0.0) -> Roster:
    """Everyone who has a face, whatever their rules."""
    made = {person.id: site.template(person, portraits) for person in site.people.all()}
    faces = {id_: np.frombuffer(template, "<f4") for id_, template in made.items() if template}
    return Roster(portraits.embedder.tag, [*faces], np.array([*faces.values()]), threshold)


def setup_for(
    site: Site, door: DoorRecord | None, timezone: str = "UTC", pack: Pack | None = None
) -> Setup:
    """What a door would hold after a sync. It stores nothing, so that a replay changes nothing.

    With no door, it has everyone who has any door, and goes by `timezone`.
    """
    pack = pack or site.pack()
    portraits, people = Portraits(pack), []
    with site.vault.snapshot():
        doors = site.doors.names().keys()
        for person in site.people.all():
            if template := site.template(person, portraits):
                somewhere = not door and person.doors and not person.doors.isdisjoint(doors)
                person = replace(person, doors=None) if somewhere else person
                people.append(replace(person, templates={portraits.embedder.tag: template}))
        plan = flatten(door or DoorRecord("", "", timezone), people, [], site.settings)
    return Setup.of(plan, pack)
