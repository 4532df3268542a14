"""Says whether someone would get in, and by which rule."""

from dataclasses import dataclass
from datetime import datetime

from facelatch.core.access.needs import format_needs
from facelatch.core.events import Reason
from facelatch.sentences import REASONS
from facelatch.store.unit import Setup
from facelatch_tools.site.access.plans import flatten, hours_given
from facelatch_tools.site.records import Consent, DoorRecord, FormerPerson, Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.status import door_statuses, still_admitted_at
from facelatch_tools.site.wording import hours_in_words


@dataclass(frozen=True)
class Explanation:
    person: str
    door: str
    at: str
    admitted: bool
    reason: str | None
    text: str


def explain(
    site: Site, person: Person | FormerPerson, door: DoorRecord, at: datetime | None
) -> Explanation:
    """By the door's own code, from the plan that it would be sent. `at` is on its wall clock."""
    present, layout = [person] if isinstance(person, Person) else [], site.layout()
    policy = Setup.of(flatten(door, present, layout), None).policy
    at = at.replace(tzinfo=policy.timezone) if at else datetime.now(policy.timezone)
    reason = policy.denial_reason(person.id, at.timestamp())
    needs = format_needs(rules.needs) if (rules := policy.rules.get(person.id)) else ""
    reason = reason or (None if needs else Reason.NOT_ACCEPTED)
    rule = (
        _rule(site, person, door, reason, needs)
        if isinstance(person, Person)
        else "they were removed"
    )
    text = (
        f"{site.people.label(person.id)} would {'not ' * bool(reason)}get in at {door.name} on "
        f"{at:%a %Y-%m-%d at %H:%M}: {rule}."
    )
    if reason and door.name in still_admitted_at(site, [person])[person.id]:
        text += f" But {door.name} has not confirmed this, so they could still get in there."
    elif not reason and not any(s.up_to_date for s in door_statuses(site) if s.id == door.id):
        text += f" {door.name} is not up to date, so it may not know this yet."
    when = at.isoformat(timespec="minutes")
    return Explanation(person.name or "", door.name, when, not reason, reason, text)


def _rule(site: Site, person: Person, door: DoorRecord, reason: Reason | None, needs: str) -> str:
    names, given = site.names(), hours_given(door, person, site.layout())
    ways = [
        f"through the group {names[group]}, hours {hours_in_words(hours, names)}"
        if group
        else "by name"
        for group, hours in given.items()
    ]
    has = (
        "they may use every door" if person.doors is None else f"they have it {' and '.join(ways)}"
    )
    if person.hours is not None:
        has += f", in their hours, {hours_in_words(person.hours, names)}"
    match reason:
        case None:
            until = f", until {person.end}" if person.end else ""
            return f"{has}{until}, with {needs.replace(', ', ' or ')}"
        case Reason.UNKNOWN if not given:
            return "it is not one of their doors"
        case Reason.UNKNOWN if person.consent is Consent.REFUSED:
            return (
                "they refused consent, so no face of theirs is kept, and they have no card or PIN"
            )
        case Reason.UNKNOWN:
            return "they have no face, card or PIN enrolled"
        case Reason.NOT_ACCEPTED:
            own = f", and they must give {person.needs}" if person.needs else ""
            twin = ", and a twin's face is never enough" if person.twins else ""
            return f"they lack a proof, as it needs {door.needs}{own}{twin}"
        case Reason.NOT_STARTED:
            return f"they start on {person.start}"
        case Reason.EXPIRED:
            return f"their access ends on {person.end}"
        case Reason.OUTSIDE_HOURS | Reason.HOLIDAY:
            return f"{REASONS[reason]}, and {has}"
    return REASONS[reason]
