"""The audit log: a bounded SQLite table in which each entry's hash covers all before it.

An edit, a deletion or a reordering breaks the chain. Someone who can write to the unit's disk
could rebuild it, but not past an entry that the site has already collected.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from facelatch.errors import FacelatchError

FORMAT = 1
LOG_FILE = "log.db"
KEEP = 1_000_000

_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS entries (
        number INTEGER PRIMARY KEY, unix_s REAL, time_trusted INTEGER,
        event TEXT, person TEXT, detail TEXT, hash BLOB
    );
    CREATE INDEX IF NOT EXISTS trusted ON entries (number) WHERE time_trusted;
    -- The marks just before the first entry, and at the last, so that a cut at either end shows.
    CREATE TABLE IF NOT EXISTS ends (name TEXT PRIMARY KEY, number INTEGER, hash BLOB);
    INSERT OR IGNORE INTO ends VALUES ('base', 0, x''), ('head', 0, x'');
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_FIELDS = "unix_s, time_trusted, event, person, detail"


class LogError(FacelatchError):
    """The log cannot be read or written just now."""


class DamagedLogError(LogError):
    """The file is no longer a log."""


class Entry(msgspec.Struct, frozen=True, array_like=True):
    unix_s: float
    time_trusted: bool
    event: str
    person: str | None = None
    detail: str = ""


class Mark(msgspec.Struct, frozen=True):
    """A place in a log, and the hash of everything up to it."""

    number: int = 0
    hash: bytes = b""

    def then(self, entry: Entry) -> "Mark":
        chained = hashlib.sha256(self.hash + msgspec.msgpack.encode((self.number + 1, entry)))
        return Mark(self.number + 1, chained.digest())


class AuditLog:
    def __init__(self, state: Path, keep: int = KEEP) -> None:
        self._path, self._keep = state / LOG_FILE, keep
        with self._explained():
            if not self._path.exists():
                self._path.touch(mode=0o600)
            self._db = sqlite3.connect(self._path, timeout=10, isolation_level=None)
        try:
            with self._explained():
                (version,) = self._db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise LogError(f"{self._path} is from a later Facelatch. Upgrade this one.")
                if not version:
                    self._db.executescript(_SCHEMA)
        except LogError:
            self._db.close()
            raise

    def __enter__(self) -> "AuditLog":
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def append(self, entries: Iterable[Entry]) -> None:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            head = self._end("head")
            for entry in entries:
                entry = msgspec.structs.replace(entry, unix_s=float(entry.unix_s))
                head = head.then(entry)
                row = head.number, *msgspec.structs.astuple(entry), head.hash
                self._db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self._move("head", head)
            if base := self._mark(head.number - self._keep):
                self._db.execute("DELETE FROM entries WHERE number <= ?", [base.number])
                self._move("base", base)

    def since(self, mark: Mark, most: int) -> tuple[Mark, list[Entry]]:
        """The entries after a mark, or if it is no longer here, the oldest. Say which."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            start = mark if self._mark(mark.number) == mark else self._end("base")
            query = f"SELECT {_FIELDS} FROM entries WHERE number > ? ORDER BY number LIMIT ?"
            return start, [_entry(row) for row in self._db.execute(query, (start.number, most))]

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Every entry, oldest first, in batches so that a slow reader never holds up the door."""
        last = -1
        while True:
            with self._explained():
                query = f"SELECT number, {_FIELDS} FROM entries WHERE number > ? ORDER BY number"
                rows = self._db.execute(f"{query} LIMIT 5000", [last]).fetchall()
                batch = [(number, _entry(row)) for number, *row in rows]
            if not batch:
                return
            yield from batch
            last = batch[-1][0]

    def tampering(self) -> str | None:
        """Say where the chain breaks, if it does."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            mark = self._end("base")
            if mark.number > max(0, self._end("head").number - self._keep):
                return "its oldest entries were deleted"
            query = f"SELECT number, hash, {_FIELDS} FROM entries ORDER BY number"
            for number, stored, *row in self._db.execute(query):
                if (mark := mark.then(_entry(row))) != Mark(number, stored):
                    return f"entry {mark.number} was changed or deleted"
            return None if mark == self._end("head") else f"entries after {mark.number} are gone"

    def last_trusted_time(self) -> float:
        with self._explained():
            query = "SELECT unix_s FROM entries WHERE time_trusted ORDER BY number DESC LIMIT 1"
            return float((self._db.execute(query).fetchone() or [0])[0])

    def _mark(self, number: int) -> Mark | None:
        row = self._db.execute("SELECT hash FROM entries WHERE number = ?", [number]).fetchone()
        return Mark(number, row[0]) if row else None

    def _end(self, name: str) -> Mark:
        query = "SELECT number, hash FROM ends WHERE name = ?"
        return Mark(*self._db.execute(query, [name]).fetchone())

    def _move(self, name: str, mark: Mark) -> None:
        self._db.execute("REPLACE INTO ends VALUES (?, ?, ?)", (name, mark.number, mark.hash))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, TypeError, msgspec.ValidationError) as error:
            passing = ("full", "locked", "I/O", "readonly", "unable to open")
            if isinstance(error, OSError) or any(word in str(error) for word in passing):
                raise LogError(f"Cannot use {self._path} ({error}). Check the disk.") from error
            raise DamagedLogError(
                f"{self._path} is damaged ({error}). The door sets it aside at its next event."
            ) from error


def record(state: Path, entries: list[Entry]) -> None:
    """Append to a unit's log. A damaged one is set aside, whole, and a new one begun."""
    try:
        with AuditLog(state) as log:
            log.append(entries)
    except DamagedLogError:
        first = entries[0]
        aside = (state / LOG_FILE).rename(state / f"log-damaged-{int(first.unix_s)}.db")
        notice = Entry(
            first.unix_s, first.time_trusted, "fault", None, f"log moved to {aside.name}"
        )
        with AuditLog(state) as log:
            log.append([notice, *entries])


def _entry(row: Iterable[object]) -> Entry:
    return msgspec.convert(tuple(row), Entry, strict=False)
