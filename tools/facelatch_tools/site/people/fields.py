"""Reads a person's details from text: the command line's, a spreadsheet's or the studio's."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from facelatch.core.access.cards import parse_card
from facelatch.core.access.hours import WHOLE_WEEK, format_hours, parse_hours
from facelatch.core.access.needs import format_needs, parse_needs
from facelatch.core.events import Expression
from facelatch.errors import FacelatchError
from facelatch.store.pins import hash_pin
from facelatch_tools.site.people.people import Changes
from facelatch_tools.site.records import Consent, Hours, Moment, clean_name
from facelatch_tools.site.site import Site

FIELDS = (
    *("name", "number", "card", "revoke_card", "pin", "duress_pin", "groups", "doors", "hours"),
    *("start", "end", "needs", "twin_of", "suspended", "in_lockdown", "long_unlock", "action"),
    "consent",
)
_MAX_TEXT = 2000
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}
_TIME_AT_END = re.compile(
    r"(?:[ ,]+(?:at )?|(?<=\d)t)(\d{1,2})(?::(\d\d)(?::\d\d)?|(?= ?[ap]m))(?: ?([ap])m)?$"
)
_REFUSAL = r"refus\w*|declin\w*|withdr[ae]w\w*|revoked|denied|object(?:s|ed)|opt(?:ed|s)?[ -]out"
_DOUBT = (
    r"no|not|none|never|without|n/?a|pending|await\w*|waiting|unknown|missing|outstanding|asked|"
    r"requested|later|tb[acd]|todo|unsigned|\w+n['\u2019]t"
)


def read_changes(site: Site, who: str, fields: Mapping[str, str]) -> Changes:
    """`who` is for the message if a field is not clear."""
    changes = Changes()
    for field, text in fields.items():
        try:
            changes.update(_read(site, field, text.strip()))
        except (ValueError, FacelatchError) as error:
            cause = str(error) if isinstance(error, FacelatchError) else f"{error}."
            raise FacelatchError(f"{who}, {field}: {cause}") from error
    return changes


def _read(site: Site, field: str, text: str) -> Changes:
    word = text.casefold()
    if len(text) > _MAX_TEXT:
        raise ValueError(f"it is over {_MAX_TEXT} characters")
    match field:
        case "name":
            return {"name": clean_name(text)}
        case "number":
            return {"number": None if word in ("", "none") else clean_name(text)}
        case "doors":
            return {"doors": None if word == "all" else _door_ids(site, text)}
        case "hours":
            return {"hours": read_hours(site, text)}
        case "card":
            return {"revoke_cards": None} if word == "none" else {"add_cards": _cards(text)}
        case "revoke_card":
            return {"revoke_cards": _cards(text)}
        case "pin":
            return (
                {"pin": None, "duress_pin": None} if word == "none" else {"pin": _pin(site, text)}
            )
        case "duress_pin":
            return {"duress_pin": None if word == "none" else _pin(site, text)}
        case "groups":
            names = [] if word == "none" else filter(str.strip, re.split("[,;\n]", text))
            return {"groups": frozenset(site.groups.one(name).id for name in names)}
        case "needs":
            return {"needs": None if word == "none" else format_needs(parse_needs(text))}
        case "twin_of":
            return {"twin_of": None if word == "none" else site.people.one(text).id}
        case "in_lockdown" if word in _ANSWERS:
            return {"in_lockdown": _ANSWERS[word]}
        case "start":
            return {"start": None if word == "none" else parse_moment(text)}
        case "end":
            return {"end": None if word == "none" else parse_moment(text)}
        case "action":
            return {"action": _action(word)}
        case "consent":
            consent, note = parse_consent(text)
            return {"consent": consent, "consent_note": note}
        case "suspended" if word in _ANSWERS:
            return {"suspended": _ANSWERS[word]}
        case "long_unlock" if word in _ANSWERS:
            return {"long_unlock": _ANSWERS[word]}
    raise ValueError(f'"{text}" is not yes or no')


def read_hours(site: Site, text: str) -> Hours:
    """Weekly hours, a schedule's name, "all" or "never"."""
    if (word := text.strip().casefold()) in ("all", "always", "never"):
        return "" if word == "never" else None
    try:
        return format_hours(parse_hours(text))
    except ValueError as error:
        if schedule := site.groups.find_schedule(text):
            return schedule.reference
        raise FacelatchError(
            f"{error}{', and names no schedule' * (not any(map(str.isdigit, word)))}."
        ) from error


def read_open_periods(site: Site, text: str) -> str:
    hours = read_hours(site, "never" if text.strip().casefold() == "none" else text)
    return WHOLE_WEEK if hours is None else hours


def _cards(text: str) -> frozenset[int]:
    """A comma is part of a card's number, so several cards have ; between them."""
    return frozenset(parse_card(each) for each in re.split("[;\n]", text))


def _pin(site: Site, text: str) -> bytes:
    if not re.fullmatch("[0-9]{4,12}", text):
        raise ValueError("a PIN is 4 to 12 digits")
    return hash_pin(text, site.settings.pin_salt)


def _door_ids(site: Site, text: str) -> frozenset[str]:
    names = [name for name in re.split("[,;\n]", text) if name.strip()]
    if not names:
        raise ValueError('give door names, "all" or "none"')
    return frozenset(site.doors.one(name).id for name in names if text.casefold() != "none")


def _action(word: str) -> Expression | None:
    actions = {"blink": None, **{str(expression): expression for expression in Expression}}
    if (key := re.sub(r"[\s-]+", "_", word)) not in actions:
        raise ValueError(f'"{word}" is not blink, smile or open mouth')
    return actions[key]


def parse_consent(text: str) -> tuple[Consent, str]:
    """A state and a note, as in "refused: by email". A note alone says how they agreed."""
    text = " ".join(text.split())
    first, _, note = text.partition(":")
    if (state := first.strip().casefold()) in map(str, Consent):
        return Consent(state), note.strip()
    if re.match(rf"({_REFUSAL})\b", text, re.IGNORECASE):
        return Consent.REFUSED, text
    if re.search(rf"\b({_REFUSAL})\b", text, re.IGNORECASE):
        raise ValueError(f'"{text}" is unclear; start it with "given:" or "refused:"')
    if text.casefold() in ("", "none") or _ANSWERS.get(text.casefold()) is False:
        return Consent.NOT_RECORDED, ""
    doubtful = re.search(rf"\b({_DOUBT})\b(?!\. ?\d)|\?|^\W*$", text, re.IGNORECASE)
    return Consent.NOT_RECORDED if doubtful else Consent.GIVEN, text


def parse_moment(text: str) -> Moment:
    """A date, and perhaps a time after it, as in 2027-03-31 16:00."""
    typed = " ".join(text.casefold().split())
    if (found := _TIME_AT_END.search(typed)) is None:
        return Moment(parse_date(text))
    hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
    day = parse_date(typed[: found.start()])
    if (hour, minute, half) == (24, 0, None) and day < date.max:
        return Moment(day + timedelta(1), time.min)
    if hour > 23 or minute > 59 or (half and not 1 <= hour <= 12):
        raise ValueError(f'"{text}" has no such time of day; write it like 2027-03-31 16:00')
    return Moment(day, time(hour % 12 + 12 * (half == "p") if half else hour, minute))


def parse_time(text: str) -> datetime:
    if (moment := parse_moment(text)).time is None:
        raise ValueError(f'"{text}" has no time of day; write it like 2027-03-31 16:00')
    return moment.as_start


def parse_date(text: str) -> date:
    """Any whole date that can be read in only one way."""
    with suppress(ValueError):  # a door has no dateutil, and needs only this form
        if (plain := date.fromisoformat(text)).year >= 1900 and str(plain) == text:
            return plain
    from dateutil import parser

    year_first = bool(re.match(r"\d{4}\D", text))
    defaults = (datetime(2000, 1, 1), False), (datetime(2004, 3, 3, 1), True)
    try:
        # A part that is missing takes the default's value, and so differs between the two.
        one, other = (
            parser.parse(
                text, default=default, dayfirst=day_first and not year_first, ignoretz=True
            )
            for default, day_first in defaults
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f'"{text}" is not a date; write it like 2027-03-31') from error
    if one.date() != other.date() or not re.search(r"\d{4}", text):
        raise ValueError(f'"{text}" could be more than one date; write it like 2027-03-31')
    if one.hour == other.hour:
        raise ValueError(f'"{text}" has a time or a zone that cannot be used; leave that out')
    if one.year < 1900:
        raise ValueError(f'"{text}" is in the year {one.year}; write it like 2027-03-31')
    day: date = one.date()
    return day
