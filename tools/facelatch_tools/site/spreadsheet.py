"""Reads people's details from a CSV or xlsx file."""

import csv
import difflib
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch_tools.site.details import FIELDS, read_changes
from facelatch_tools.site.people import Changes
from facelatch_tools.site.plans import gives_more
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site

MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
_MAX_COLUMNS = 100
_HEADER_WITHIN = 20
_COLUMNS = {name: name for name in FIELDS} | {
    "person": "name",
    "full_name": "name",
    "staff_number": "number",
    "door": "doors",
    "cards": "card",
    "card_number": "card",
    "group": "groups",
    "start_date": "start",
    "end_date": "end",
}

Rows = list[list[str]]


@dataclass
class Imported:
    people: dict[str, Person] = field(default_factory=dict)
    """Everyone in the sheet, by id."""
    warnings: list[str] = field(default_factory=list)


def import_details(site: Site, path: Path, *, give_back: bool = False) -> Imported:
    """Apply every row or none.

    A value that a sheet has given someone before does not undo a withdrawal made since, unless
    `give_back` says that it should.
    """
    rows = _read(path)
    header = _header_row(rows)
    if header is None:
        raise FacelatchError(f"{path} has no row of column titles. It needs one titled Name.")
    columns, ignored = _columns(path, rows[header])
    imported = Imported(
        warnings=[f"These columns were not used: {', '.join(ignored)}"] * bool(ignored)
    )
    with site.vault.transaction():
        for number, row in enumerate(rows[header + 1 :], header + 2):
            cells = {c: text.strip() for c, text in zip(columns, row, strict=False) if c}
            if row == rows[header] or not any(text.strip() for text in row):
                continue
            try:
                if any(text.strip() for text in row[len(columns) :]):
                    raise FacelatchError(
                        "It has more cells than there are titles. Quote any commas."
                    )
                _apply(site, {c: text for c, text in cells.items() if text}, imported, give_back)
            except FacelatchError as error:
                raise FacelatchError(f"{path}, row {number}: {error} Nothing changed.") from error
    return imported


def _apply(site: Site, cells: dict[str, str], imported: Imported, give_back: bool) -> None:
    if not (name := cells.pop("name", "")):
        raise FacelatchError("It has no name. Fill it in, or delete the row.")
    person = site.people.match(name, cells.get("number")) or site.people.one(name)
    if person.id in imported.people:
        raise FacelatchError(f"{name} is in the sheet twice. Keep one row.")
    for column in {"start", "end"} & cells.keys():  # spreadsheets write a bare day with this time
        cells[column] = re.sub(r"[ T]0?0:00:00$", "", cells[column])
    changes, values = (
        dict[str, Any](read_changes(site, person.name, cells)),
        set(person.from_sheets),
    )
    held_back = []
    if changes.get("add_cards", frozenset()) & person.lost_cards and not give_back:
        held_back.append("card")
        changes["add_cards"] -= person.lost_cards
    for name in [name for name in changes if hasattr(person, name)]:
        values.add(
            key := msgspec.json.encode((name, changes[name]), order="deterministic").decode()
        )
        if changes[name] == getattr(person, name):
            if (
                name != "doors" or "groups" not in changes
            ):  # beside a group, "all" is no mere default
                del changes[name]
        elif key in person.from_sheets and not give_back:
            again = replace(person, **{name: changes[name]})
            if gives_more(again, person, site.doors.all(), site.layout()):
                held_back.append(name)
                del changes[name]
    imported.warnings += [
        f"{person.name}, {name}: left as it is. That value is from before a withdrawal. To give "
        "the access back, add --give-back."
        for name in held_back
    ]
    person = site.people.change(person.id, cast(Changes, changes))
    imported.people[person.id] = site.people.store(replace(person, from_sheets=frozenset(values)))


def _title(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def _header_row(rows: Rows) -> int | None:
    for number, row in enumerate(rows[:_HEADER_WITHIN]):
        if len(row) > 1 and "name" in (_COLUMNS.get(_title(cell)) for cell in row):
            return number
    return None


def _columns(path: Path, titles: list[str]) -> tuple[list[str | None], list[str]]:
    """A near miss is refused: an end date that was silently ignored would leave a door open."""
    columns = [_COLUMNS.get(_title(title)) for title in titles]
    ignored = [t for t, column in zip(titles, columns, strict=True) if not column and t.strip()]
    for title in ignored:
        if meant := difflib.get_close_matches(_title(title), _COLUMNS, 1, cutoff=0.8):
            raise FacelatchError(f'{path} has a column "{title}". Is it {meant[0]}? Rename it.')
    known = [column for column in columns if column]
    if len(set(known)) != len(known) or len(known) < 2:
        raise FacelatchError(f"{path} needs a name and some of {', '.join(FIELDS[1:])}, each once.")
    return columns, ignored


def _read(path: Path) -> Rows:
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path)
    if zipfile.is_zipfile(path):
        return _limited(path, _xlsx_rows(path))
    try:
        text = path.read_bytes().decode("utf-8-sig")
        # The separator is the one that makes a row of titles.
        for separator in ",;\t|":
            reader = csv.reader(
                io.StringIO(text, newline=""),
                delimiter=separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                top = list(islice(reader, _HEADER_WITHIN))
            except csv.Error:
                continue
            if _header_row(top) is not None:
                return top + _limited(path, reader)
    except UnicodeDecodeError as error:
        raise FacelatchError(f'{path} is not UTF-8. Save it as "CSV UTF-8" or as xlsx.') from error
    except csv.Error as error:
        raise FacelatchError(f"{path} is not sound CSV ({error}). Save it again.") from error
    return []


def _xlsx_rows(path: Path) -> Iterator[list[str]]:
    import openpyxl

    try:
        with path.open("rb") as file:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > 4 * MAX_BYTES:
                raise _too_large(path)
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                rows = (
                    [_cell_text(cell) for cell in row]
                    for row in sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True)
                )
                top = list(islice(rows, _HEADER_WITHIN))
                if _header_row(top) is not None:
                    yield from top
                    yield from rows
                    return
    except (OSError, KeyError, ValueError, SyntaxError, zipfile.BadZipFile) as error:
        raise FacelatchError(f"{path} is not a sound xlsx file. Save it again.") from error


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return "" if cell is None else str(cell)


def _limited(path: Path, rows: Iterable[list[str]]) -> Rows:
    kept = list(islice(rows, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise _too_large(path)
    return kept


def _too_large(path: Path) -> FacelatchError:
    return FacelatchError(f"{path} is over {MAX_BYTES // 10**6} MB or {MAX_ROWS:,} rows. Split it.")
