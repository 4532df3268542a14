"""Turns a sheet's tables into rows of details, and finds what is unclear about its columns."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from facelatch_tools.site.csv_files import unescaped
from facelatch_tools.site.imports.columns import (
    IGNORE,
    NAMING,
    meaning_of,
    might_list_leavers,
    might_restrict,
)
from facelatch_tools.site.imports.sheets import NO_VALUE, Table

DateOrder = Literal["day-first", "month-first"]

_DATE = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4})(?!\d)")
_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])|#{3,}|Err:\d+")
_NAME_PARTS = ("given_name", "middle_name", "surname")


@dataclass(frozen=True)
class Column:
    title: str
    meaning: str | None
    example: str
    might_restrict: bool


@dataclass(frozen=True)
class Row:
    where: str
    tab: str
    cells: dict[str, str]
    """Those that are not empty, by their meaning."""


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)
    tabs: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_rows(
    tables: list[Table],
    chosen: Mapping[str, str],
    skipped_tabs: Collection[str],
    date_order: DateOrder | None,
) -> Sheet:
    sheet = Sheet(tabs=[table.tab for table in tables if table.tab])
    for table in tables:
        if table.rows and table.tab not in skipped_tabs:
            _read_table(table, chosen, sheet)
    if unused := [c.title for c in sheet.columns.values() if not (c.meaning or c.might_restrict)]:
        sheet.warnings.append(f"These columns were not used: {', '.join(unused)}.")
    if not (sheet.rows or sheet.problems):
        sheet.problems.append("No tab has people in it. One needs a column titled Name.")
    _settle_dates(sheet.rows, date_order)
    return sheet


def _read_table(table: Table, chosen: Mapping[str, str], sheet: Sheet) -> None:
    columns = list(_columns(table, chosen))
    meanings = [column.meaning if column.meaning != IGNORE else None for column in columns]
    leave_out = f'leave the tab out (`--skip-tab "{table.tab}"`)'
    if not NAMING.intersection(meanings):
        is_prose = len(columns) == 1
        harmless = is_prose or not any(c.meaning or c.might_restrict for c in columns)
        if table.tab and harmless and not might_list_leavers(table.tab):
            sheet.warnings.append(f"The tab {table.tab} has no column of names, and was not used.")
            return
        sheet.problems.append(
            f"{f'The tab {table.tab}' if table.tab else 'The sheet'} has no column of names. Title "
            f"one Name, or {leave_out if table.tab else 'match one (`--column TITLE=name`)'}."
        )
    elif might_list_leavers(table.tab) and not {"end", "suspended", "status"} & {*meanings}:
        sheet.problems.append(
            f"By its name, the tab {table.tab} might list people who are to be kept out. Give it "
            f"an End column, rename it, or {leave_out}."
        )
    for place, column in enumerate(columns):
        sheet.columns.setdefault(column.title, column)
        if column.might_restrict:
            sheet.problems.append(
                f'The column "{column.title}" might restrict access. Say what it holds, or that it '
                f'is to be ignored (`--column "{column.title}=ignore"`).'
            )
        elif meanings[place] and (first := meanings.index(meanings[place])) != place:
            sheet.problems.append(
                f'The columns "{columns[first].title}" and "{column.title}" both seem to hold '
                f'the {meanings[place]}. Ignore one (`--column "{column.title}=ignore"`).'
            )
    for number, texts in table.rows.items() if NAMING.intersection(meanings) else ():
        where = f"Row {number}" + f" of {table.tab}" * bool(table.tab)
        cells = {m: unescaped(text) for m, text in zip(meanings, texts, strict=False) if m and text}
        if len(texts) > len(columns):
            sheet.problems.append(f"{where}: It has more cells than titles. Quote any commas.")
        elif faults := [fault for each in cells.items() if (fault := _fault_in(*each))]:
            sheet.problems += [f"{where}, {fault}" for fault in faults]
        elif cells:
            parts = [cells.pop(part) for part in _NAME_PARTS if part in cells]
            if "name" in cells and "given_name" not in meanings and "surname" in meanings:
                parts.insert(0, cells.pop("name"))  # as in "Name, Surname"
            elif "name" in cells and "given_name" in meanings and "surname" not in meanings:
                parts.append(cells.pop("name"))  # as in "Name, Vorname"
            sheet.rows.append(Row(where, table.tab, {"name": " ".join(parts)} | cells))


def _columns(table: Table, chosen: Mapping[str, str]) -> Iterator[Column]:
    for place, title in enumerate(table.titles):
        values = table.column(place)
        title = title or f"untitled {place + 1}"
        meaning = meaning_of(title, chosen) or (None if values else IGNORE)
        risky = not meaning and might_restrict(title, values)
        is_secret = "pin" in f"{meaning} {title.casefold()}" or "code" in title.casefold()
        yield Column(title, meaning, "" if is_secret else "".join(values[:1]), risky)


def _fault_in(meaning: str, text: str) -> str | None:
    if text == NO_VALUE:
        return f"{meaning}: It is a formula with no value. Open the sheet, and save it again."
    if _ERROR.fullmatch(text):
        return f"{meaning}: It is the error {text}. Put it right in the sheet."
    if meaning in ("number", "card") and re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.IGNORECASE):
        return f"{meaning}: A spreadsheet has rounded it to {text}. Format the column as text."
    return None


def _settle_dates(rows: list[Row], order: DateOrder | None) -> None:
    """One 3/31/2027 says that 4/1/2027 is in April. With dots, the day comes first."""
    cells = [(row.cells, key) for row in rows for key in ("start", "end") if key in row.cells]
    for row, key in cells:  # spreadsheets write a bare day with this time
        row[key] = re.sub(r"(?i)[ T](0?0:00:00(\.0+)?|12:00:00 AM)$", "", row[key])
    found = [(row, key, date) for row, key in cells if (date := _DATE.match(row[key]))]
    seen = {"day-first" for _, _, date in found if int(date[1]) > 12}
    seen |= {"month-first" for _, _, date in found if int(date[3]) > 12}
    for row, key, date in found:
        orders = {order} if order else seen or {"day-first" for mark in date[2] if mark == "."}
        if len(orders) == 1:
            day, month = (date[1], date[3]) if "day-first" in orders else (date[3], date[1])
            row[key] = f"{date[4]}-{month:0>2}-{day:0>2}{row[key][date.end() :]}"
