"""Writes everyone's details as a sheet that imports back unchanged. It has no PINs or faces."""

from collections.abc import Iterable
from typing import TextIO

from facelatch_tools.site.csv_files import write_rows
from facelatch_tools.site.people.fields import FIELDS
from facelatch_tools.site.records import Person
from facelatch_tools.site.wording import Names

_CELLS = {
    "Cards" if field.name == "card" else field.name.replace("_", " ").capitalize(): cell
    for field in FIELDS.values()
    if (cell := field.cell or field.words)
}
# So that an import can tell that the row is stale.
_CELLS["Facelatch id"] = lambda person, _: f"{person.id}:{person.revision}"


def write_people(people: Iterable[Person], names: Names, file: TextIO) -> None:
    rows = ([cell(person, names) for cell in _CELLS.values()] for person in people)
    write_rows(file, [*_CELLS], rows)
