"""Filters log entries, and writes them for a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import TextIO

from facelatch.store.audit import Entry

COLUMNS = ("time", "door", "number", "event", "person", "detail", "time_trusted")

Row = dict[str, object]


@dataclass(frozen=True)
class Search:
    """Dates and times are in this machine's time zone."""

    text: str = ""
    person: str = ""
    door: str = ""
    event: str = ""
    since: date | None = None
    until: date | None = None

    def rows(self, entries: Iterable[tuple[str, int, Entry]]) -> Iterator[Row]:
        for door, number, entry in entries:
            named = (self.person, entry.person or ""), (self.door, door), (self.event, entry.event)
            if any(wanted and wanted.casefold() != found.casefold() for wanted, found in named):
                continue
            words = f"{door} {entry.event} {entry.person or ''} {entry.detail}"
            if self.text.casefold() not in words.casefold():
                continue
            when = datetime.fromtimestamp(entry.unix_s).astimezone()
            if (self.since or date.min) <= when.date() <= (self.until or date.max):
                what = entry.event, entry.person, entry.detail, entry.time_trusted
                values = when.isoformat(timespec="seconds"), door, number, *what
                yield dict(zip(COLUMNS, values, strict=True))


def write_csv(rows: Iterable[Row], file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows([_inert(value) for value in row.values()] for row in rows)


def _inert(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20")
    return f"'{value}" if formula else value
