"""A person's details in words, for the commands, the studio and the log. No PIN is ever in them."""

import errno
from collections.abc import Iterable, Mapping

from facelatch.core.access.cards import format_card
from facelatch_tools.site.records import Consent, Hours, Person

Names = Mapping[str, str]
"""Of doors, groups and schedules, by id. One that has been removed is not in it."""


def person_row(person: Person, names: Names) -> dict[str, object]:
    given = person.consent is Consent.GIVEN
    return {
        "person": person.name,
        "id": person.id,
        "number": person.number,
        "photos": person.photos,
        "cards": [format_card(card) for card in sorted(person.cards)],
        "pin": bool(person.pin),
        "duress_pin": bool(person.duress_pin),
        "groups": _named(person.groups, names),
        "doors": None if person.doors is None else _named(person.doors, names),
        "hours": None if person.hours is None else hours_in_words(person.hours, names),
        "start": person.start and str(person.start).replace(" ", "T"),
        "end": person.end and str(person.end).replace(" ", "T"),
        "needs": person.needs,
        "suspended": person.suspended,
        "long_unlock": person.long_unlock,
        "in_lockdown": person.in_lockdown,
        "twin": bool(person.twins),
        "guest": person.guest,
        "once": person.once,
        "action": str(person.action or "blink"),
        "consent": (person.consent_note or str(person.consent)) if given else None,
        "consent_state": str(person.consent),
        "consent_note": person.consent_note or None,
        "revision": person.revision,
    }


def person_line(person: Person, names: Names) -> str:
    words = details_in_words(person, names)
    parts = [
        person.number and f"number {person.number}",
        ("guest, for one use" if person.once else "guest") if person.guest else words["face"],
        person.cards and f"cards: {words['cards']}",
        person.pin and not person.guest and "a PIN" + " and a duress PIN" * bool(person.duress_pin),
        words["groups"] != "none" and f"groups: {words['groups']}",
        "all doors" if person.doors is None else f"doors: {words['doors']}",
        "all hours" if person.hours is None else words["hours"],
        person.start and f"from {person.start}",
        person.end and f"until {person.end}",
        person.needs and f"must give {person.needs}",
        person.twins and "twin",
        person.suspended and "SUSPENDED",
        person.in_lockdown and "admitted in a lockdown",
        person.long_unlock and "long unlock",
        person.action and f"action: {person.action}",
        not person.guest and f"consent {words['consent']}",
    ]
    if words["groups"] != "none":  # which say where and when, unless these add to that
        parts = [part for part in parts if part not in ("doors: none", "all hours")]
    return " | ".join(part for part in parts if isinstance(part, str) and part)


def differences(old: Person, new: Person, names: Names) -> str:
    """As in "suspended from no to yes; end from none to 2027-03-31"."""
    before, after = details_in_words(old, names), details_in_words(new, names)
    changed = [f"{f} from {before[f]} to {after[f]}" for f in after if after[f] != before[f]]
    for what, was, now in ("PIN", old.pin, new.pin), ("duress PIN", old.duress_pin, new.duress_pin):
        if was != now:
            changed.append(f"a new {what}" if now else f"no {what}")
    return "; ".join(changed)


def hours_in_words(hours: Hours, names: Names) -> str:
    if hours and hours.startswith("@"):
        return names.get(hours[1:], "never")
    return "all" if hours is None else hours or "never"


def disk_trouble(error: OSError) -> str:
    """The cause and the cure, for a stick or any other disk."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "It is full. Make room on it, or use another."
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return "It is read-only. Slide its lock switch, check its permissions, or use another."
    return "It was pulled out, or is damaged. Put it in again, or use another."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def details_in_words(person: Person, names: Names) -> dict[str, str]:
    only_a_template = person.templates and not person.photos
    switches = {
        "suspended": person.suspended,
        "long unlock": person.long_unlock,
        "admitted in a lockdown": person.in_lockdown,
        "twin": person.twins,
    }
    return {
        "name": person.name,
        "number": person.number or "none",
        "face": "a template with no photos" if only_a_template else counted(person.photos, "photo"),
        "cards": ", ".join(map(format_card, sorted(person.cards))) or "none",
        "groups": ", ".join(_named(person.groups, names)) or "none",
        "doors": "all"
        if person.doors is None
        else ", ".join(_named(person.doors, names)) or "none",
        "hours": hours_in_words(person.hours, names),
        "start": str(person.start or "none"),
        "end": str(person.end or "none"),
        "needs": person.needs or "each door's",
        **{name: "yes" if on else "no" for name, on in switches.items()},
        "action": str(person.action or "blink"),
        "consent": f"{person.consent} ({person.consent_note})".removesuffix(" ()"),
    }


def _named(ids: Iterable[str], names: Names) -> list[str]:
    return sorted(names[id_] for id_ in ids if id_ in names)
