"""Writes everyone's details as a sheet that imports back unchanged. It has no PINs or faces."""

from collections.abc import Iterable
from typing import TextIO

from facelatch.core.access.cards import format_card
from facelatch_tools.site.csv_files import write_rows
from facelatch_tools.site.records import Person
from facelatch_tools.site.wording import Names, details_in_words

_DETAILS = (
    *("groups", "doors", "hours", "start", "end", "suspended", "long unlock"),
    *("admitted in a lockdown", "action"),
)
_TITLES = (
    *("Name", "Number", "Groups", "Doors", "Hours", "Start", "End", "Suspended", "Long unlock"),
    *("In lockdown", "Action", "Cards", "Needs", "Consent", "Facelatch id"),
)


def write_people(people: Iterable[Person], names: Names, file: TextIO) -> None:
    write_rows(file, _TITLES, (_row(person, names) for person in people))


def _row(person: Person, names: Names) -> list[str | None]:
    words = details_in_words(person, names)
    return [
        person.name,
        person.number,
        *(words[detail] for detail in _DETAILS),
        "; ".join(map(format_card, sorted(person.cards))),
        person.needs or "none",
        f"{person.consent}: {person.consent_note}".removesuffix(": "),
        f"{person.id}:{person.revision}",  # so that an import can tell that the row is stale
    ]
