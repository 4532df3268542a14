"""A person's details as text: from the command line, a spreadsheet or the studio's form."""

import dataclasses
import re
from collections.abc import Mapping
from datetime import date, datetime

from msgspec.structs import replace

from facelatch.core.events import Expression
from facelatch.core.hours import format_hours, parse_hours
from facelatch.errors import FacelatchError
from facelatch_tools.site.doors import Doors
from facelatch_tools.site.records import Person, name_key
from facelatch_tools.site.site import Site

FIELDS = ("doors", "hours", "start", "end", "suspended", "long_unlock", "action", "consent")
_MAX_TEXT = 2000
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}


class Details:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._doors = {name_key(door.name): door.name for door in Doors(site).all()}

    def show(self, person: Person) -> dict[str, object]:
        rules = person.rules
        doors = None if person.doors is None else sorted(self._doors[key] for key in person.doors)
        return {
            "person": person.name,
            "photos": person.photos,
            "doors": doors,
            "hours": rules.hours and format_hours(rules.hours),
            "start": rules.start and rules.start.isoformat(),
            "end": rules.end and rules.end.isoformat(),
            "suspended": rules.suspended,
            "long_unlock": rules.long_unlock,
            "action": str(rules.action or "blink"),
            "consent": person.consent,
        }

    def change(self, name: str, fields: Mapping[str, str]) -> Person:
        """Change the fields that are given, and leave the rest."""
        with self._site.vault.transaction():
            person = self._site.named(name)
            for field, text in fields.items():
                try:
                    person = self._with(person, field, text.strip())
                except ValueError as error:
                    raise FacelatchError(f"{person.name}, {field}: {error}.") from error
            rules = person.rules
            if rules.start and rules.end and rules.end < rules.start:
                raise FacelatchError(f"{person.name} would end before they start. Check the dates.")
            return self._site.update(person)

    def _with(self, person: Person, field: str, text: str) -> Person:
        word = text.casefold()
        if len(text) > _MAX_TEXT:
            raise ValueError(f"it is over {_MAX_TEXT} characters")
        change: dict[str, object]
        match field:
            case "doors":
                return replace(person, doors=None if word == "all" else self._door_keys(text))
            case "consent":
                given = word not in ("", "none") and _ANSWERS.get(word, True)
                return replace(person, consent=" ".join(text.split()) if given else None)
            case "hours":
                change = {field: None if word in ("all", "always") else parse_hours(text)}
            case "start" | "end":
                change = {field: None if word == "none" else parse_date(text)}
            case "action":
                change = {field: _action(word)}
            case "suspended" | "long_unlock" if word in _ANSWERS:
                change = {field: _ANSWERS[word]}
            case _:
                raise ValueError(f'"{text}" is not yes or no')
        return replace(person, rules=dataclasses.replace(person.rules, **change))  # type: ignore[arg-type]

    def _door_keys(self, text: str) -> frozenset[str]:
        names = [] if text.casefold() == "none" else re.split("[,;\n]", text)
        keys = frozenset(name_key(name) for name in names if name.strip())
        if unknown := keys - self._doors.keys():
            raise ValueError(f"there is no door named {min(unknown)}; see `facelatch doors list`")
        return keys


def _action(word: str) -> Expression | None:
    actions = {"blink": None, **{str(expression): expression for expression in Expression}}
    if (key := re.sub(r"[\s-]+", "_", word)) not in actions:
        raise ValueError(f'"{word}" is not blink, smile or open mouth')
    return actions[key]


def parse_date(text: str) -> date:
    """Any whole date that can be read in only one way."""
    from dateutil import parser

    year_first = bool(re.match(r"\d{4}\D", text))
    try:
        # A part that is missing takes the default's value, and so differs between the two.
        readings = {
            parser.parse(text, default=default, dayfirst=day_first and not year_first).date()
            for default, day_first in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), True))
        }
    except (ValueError, OverflowError) as error:
        raise ValueError(f'"{text}" is not a date; write it like 2027-03-31') from error
    if len(readings) > 1 or not re.search(r"\d{4}", text):
        raise ValueError(f'"{text}" could be more than one date; write it like 2027-03-31')
    day: date = readings.pop()
    return day
