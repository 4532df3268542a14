"""A person's details in words, for the commands, the studio and the log."""

from collections.abc import Mapping

from facelatch_tools.site.records import Consent, Person

DoorNames = Mapping[str, str]
"""By id. A door that has been removed is not in it."""


def person_row(person: Person, door_names: DoorNames) -> dict[str, object]:
    given = person.consent is Consent.GIVEN
    return {
        "person": person.name,
        "id": person.id,
        "number": person.number,
        "photos": person.photos,
        "doors": _doors(person, door_names),
        "hours": person.hours,
        "start": person.start and str(person.start).replace(" ", "T"),
        "end": person.end and str(person.end).replace(" ", "T"),
        "suspended": person.suspended,
        "long_unlock": person.long_unlock,
        "action": str(person.action or "blink"),
        "consent": (person.consent_note or str(person.consent)) if given else None,
        "consent_state": str(person.consent),
        "consent_note": person.consent_note or None,
        "revision": person.revision,
    }


def person_line(person: Person, door_names: DoorNames) -> str:
    words = _fields(person, door_names)
    parts = [
        person.number and f"number {person.number}",
        words["face"],
        "all doors" if person.doors is None else f"doors: {words['doors']}",
        "all hours" if person.hours is None else words["hours"],
        person.start and f"from {person.start}",
        person.end and f"until {person.end}",
        person.suspended and "SUSPENDED",
        person.long_unlock and "long unlock",
        person.action and f"action: {person.action}",
        f"consent {words['consent']}",
    ]
    return " | ".join(part for part in parts if isinstance(part, str) and part)


def differences(old: Person, new: Person, door_names: DoorNames) -> str:
    """As in "suspended from no to yes; end from none to 2027-03-31"."""
    before, after = _fields(old, door_names), _fields(new, door_names)
    changed = (field for field in after if after[field] != before[field])
    return "; ".join(f"{field} from {before[field]} to {after[field]}" for field in changed)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _fields(person: Person, door_names: DoorNames) -> dict[str, str]:
    doors, only_a_template = _doors(person, door_names), person.templates and not person.photos
    return {
        "name": person.name,
        "number": person.number or "none",
        "face": "a template with no photos" if only_a_template else counted(person.photos, "photo"),
        "doors": "all" if doors is None else ", ".join(doors) or "none",
        "hours": "all" if person.hours is None else person.hours or "never",
        "start": str(person.start or "none"),
        "end": str(person.end or "none"),
        "suspended": "yes" if person.suspended else "no",
        "long unlock": "yes" if person.long_unlock else "no",
        "action": str(person.action or "blink"),
        "consent": f"{person.consent} ({person.consent_note})".removesuffix(" ()"),
    }


def _doors(person: Person, door_names: DoorNames) -> list[str] | None:
    if person.doors is None:
        return None
    return sorted(door_names[id_] for id_ in person.doors if id_ in door_names)
