"""Reads a CSV or xlsx file into tables of text."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any
from xml.etree.ElementTree import iterparse

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.columns import meaning_of

MAX_BYTES = 50_000_000
MAX_ROWS = 200_000
NO_VALUE = "#FORMULA!"
"""Stands for a formula that no spreadsheet has worked out."""
_MAX_LINES = 2**20  # as many as a spreadsheet has, blank ones included
_MAX_LINE = 100_000
_MAX_COLUMNS = 1000
_MAX_CELLS = 10_000_000
_TITLES_WITHIN = 20

Rows = dict[int, list[str]]
"""Those that are not blank, by the number that a spreadsheet shows."""


@dataclass(frozen=True)
class Table:
    tab: str
    """Empty unless the file has several."""
    titles: list[str]
    rows: Rows

    def column(self, place: int) -> list[str]:
        return [row[place] for row in self.rows.values() if place < len(row) and row[place]]


def read_tables(name: str, data: bytes, chosen: Mapping[str, str]) -> list[Table]:
    """`chosen` has the titles that the administrator has matched, to help find their row."""
    if len(data) > MAX_BYTES:
        raise _too_large(name)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FacelatchError(f"{name} is an old xls file, or has a password. Save it as xlsx.")
    tabs = _xlsx_tabs(name, data) if data.startswith(b"PK\3\4") else {"": _csv(name, data, chosen)}
    tabs = {tab: rows for tab, rows in tabs.items() if rows}
    tables = []
    for tab, rows in tabs.items():
        top = max(islice(rows, _TITLES_WITHIN), key=lambda n: _as_titles(rows[n], chosen))
        below = {n: row for n, row in rows.items() if n > top and row != rows[top]}
        tables.append(Table(tab if len(tabs) > 1 else "", rows[top], below))
    if not any(table.rows for table in tables):
        raise FacelatchError(f"{name} has no rows under its titles. Give a row to each person.")
    return tables


def _as_titles(row: list[str], chosen: Mapping[str, str]) -> tuple[int, int]:
    """How much a row looks like the titles: by the known ones, and failing that by its width."""
    known = {meaning_of(cell, chosen) for cell in row[:_MAX_COLUMNS] if cell} - {None}
    return len(known), 0 if known else sum(map(bool, row))


def _csv(name: str, data: bytes, chosen: Mapping[str, str]) -> Rows:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FacelatchError(f'{name} is not UTF-8. Save it as "CSV UTF-8" or as xlsx.') from error
    lines = list(islice(io.StringIO(text, newline=""), _MAX_LINES + 1))
    if len(lines) > _MAX_LINES or max(map(len, lines), default=0) > _MAX_LINE:
        raise _too_large(name)

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)

    def best_titles(separator: str) -> tuple[int, int]:
        best = 0, 0
        with suppress(csv.Error):
            for row in islice(rows(separator), _TITLES_WITHIN):
                best = max(best, _as_titles(row, chosen))
        return best

    try:
        return _kept(name, rows(max(",;\t|", key=best_titles)))
    except csv.Error as error:
        raise FacelatchError(f"{name} is not sound CSV ({error}). Check its quotes.") from error


def _xlsx_tabs(name: str, data: bytes) -> dict[str, Rows]:
    import openpyxl

    try:
        members = zipfile.ZipFile(file := io.BytesIO(data)).infolist()
        if sum(member.file_size for member in members) > 4 * MAX_BYTES:
            raise _too_large(name)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return {sheet.title: _xlsx_rows(name, sheet) for sheet in book.worksheets}
    except (OSError, LookupError, ValueError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise FacelatchError(f"{name} is not a sound xlsx file. Save it as xlsx again.") from error


def _xlsx_rows(name: str, sheet: Any) -> Rows:
    from openpyxl.utils import range_boundaries

    sheet.reset_dimensions()  # some programs state too few rows
    rows = _kept(name, ([*map(_cell_text, row)] for row in sheet.iter_rows()))
    filled = 0

    def fill(cells: str, text: str | None) -> None:
        nonlocal filled
        left, top, right, bottom = range_boundaries(cells)
        if text is None:
            text = "".join(rows.get(top, [])[left - 1 : left])
            right = left  # across a row, it is one title or one value
        if (filled := filled + (bottom - top + 1) * right) > _MAX_CELLS:
            raise _too_large(name)
        for number in range(top, bottom + 1):
            if number in rows or text == NO_VALUE:
                row = rows.setdefault(number, [])
                row += [""] * (right - len(row))
                row[right - 1] = text

    # The mode of openpyxl that streams shows neither merged cells nor which cells are formulas.
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                fill(element.attrib["ref"], None)
            elif tag == "c" and element.find("{*}f") is not None:
                if not element.findtext("{*}v") and element.get("t") != "str":
                    fill(element.attrib["r"], NO_VALUE)
            elif tag == "row":
                element.clear()
    return dict(sorted(rows.items()))


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if type(value) in (int, float) and value % 1 == 0:
        zeros = cell.number_format if re.fullmatch("0+", cell.number_format) else ""
        return f"{int(value):0{len(zeros)}}"
    return "" if value is None else str(value)


def _kept(name: str, rows: Iterable[list[str]]) -> Rows:
    kept, cells = {}, 0
    for number, row in enumerate(rows, 1):
        if "".join(row).strip():
            cells += len(row)
            kept[number] = row = [cell.strip() for cell in row]
            while not row[-1]:
                row.pop()
            if len(kept) > MAX_ROWS or len(row) > _MAX_COLUMNS or cells > _MAX_CELLS:
                raise _too_large(name)
        elif number > _MAX_LINES:
            raise _too_large(name)
    return kept


def _too_large(name: str) -> FacelatchError:
    return FacelatchError(
        f"{name} is over {MAX_BYTES // 10**6} MB, {MAX_ROWS:,} rows or {_MAX_COLUMNS:,} columns. "
        "Split it, or delete what is not needed."
    )
