"""Says whether someone would get in, and by which rule."""

from dataclasses import dataclass
from datetime import datetime

from facelatch.core.events import Reason
from facelatch.sentences import REASONS
from facelatch.store.unit import Setup
from facelatch_tools.site.plans import flatten, may_use
from facelatch_tools.site.records import Consent, DoorRecord, FormerPerson, Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.status import door_statuses, still_admitted_at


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
    present = [person] if isinstance(person, Person) else []
    policy = Setup.of(flatten(door, present, [], site.settings), None).policy
    at = at.replace(tzinfo=policy.timezone) if at else datetime.now(policy.timezone)
    reason = policy.denial_reason(person.id, at.timestamp())
    text = (
        f"{site.people.label(person.id)} would {'not ' * bool(reason)}get in at {door.name} on "
        f"{at:%a %Y-%m-%d at %H:%M}: {_rule(person, door, reason)}."
    )
    if reason and door.name in still_admitted_at(site, [person])[person.id]:
        text += f" But {door.name} has not confirmed this, so they could still get in there."
    elif not reason and not any(s.up_to_date for s in door_statuses(site) if s.id == door.id):
        text += f" {door.name} is not up to date, so it may not know this yet."
    when = at.isoformat(timespec="minutes")
    return Explanation(person.name or "", door.name, when, not reason, reason, text)


def _rule(person: Person | FormerPerson, door: DoorRecord, reason: Reason | None) -> str:
    if isinstance(person, FormerPerson):
        return "they were removed"
    match reason:
        case None:
            doors = "every door" if person.doors is None else "this door"
            hours = f"in their hours, {person.hours}" if person.hours else "at all hours"
            return f"they may use {doors} {hours}{f', until {person.end}' if person.end else ''}"
        case Reason.UNKNOWN if not may_use(person, door):
            return "it is not one of their doors"
        case Reason.UNKNOWN if person.consent is Consent.REFUSED:
            return "they refused consent, so no face of theirs is kept"
        case Reason.UNKNOWN:
            return "no face of theirs is enrolled"
        case Reason.NOT_STARTED:
            return f"they start on {person.start}"
        case Reason.EXPIRED:
            return f"their access ends on {person.end}"
        case Reason.OUTSIDE_HOURS:
            return f"it is outside their hours, which are {person.hours or 'never'}"
        case Reason.HOLIDAY:
            return f"it is a holiday, on which their hours, {person.hours}, do not apply"
    return REASONS[reason]
