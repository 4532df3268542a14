"""The site's log: what its doors reported and what its administrators changed, in time order.

It is kept in sealed parts of about a thousand entries, which do not overlap in time. An index of
the parts lets a search or a sync open only the few that it needs, however long the log is.
"""

import getpass
import math
import secrets
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

import msgspec
from msgspec import Struct

from facelatch_tools.site.vault import LOG, DamagedRecordError, Vault

_PART = 1000
_INDEX = "index"


class SiteEntry(Struct, frozen=True, array_like=True):
    unix_s: float
    time_trusted: bool
    door_id: str | None
    number: int | None
    """Its place in the unit's log. An administrator's change has none."""
    event: str
    person_id: str | None
    detail: str
    by: str | None = None
    """The account that an administrator's change was made from."""
    collected_s: float | None = None
    """For an entry whose own time is not trusted, so that its age can be told."""


class _Part(Struct, frozen=True, array_like=True):
    id: str
    first_s: float
    last_s: float


class SiteLog:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._changes: list[SiteEntry] = []
        self._changes_at: object = None

    def note(
        self, event: str, detail: str = "", *, person: str | None = None, door: str | None = None
    ) -> None:
        """Log an administrator's change. Those of one transaction are written together."""
        with self._vault.transaction():
            if not self._changes or self._changes_at != self._vault.revision:  # or it was undone
                self._changes, self._changes_at = [], self._vault.revision
                self._vault.before_commit(self._write_changes)
            self._changes.append(
                SiteEntry(time.time(), True, door, None, event, person, detail, _account())
            )

    def add(self, entries: Iterable[SiteEntry]) -> None:
        with self._vault.transaction():
            parts, homes = self._index(), defaultdict(list)
            starts = [part.first_s for part in parts]
            for entry in entries:
                homes[max(bisect_right(starts, entry.unix_s) - 1, 0)].append(entry)
            for place in sorted(homes, reverse=True):
                old = [each for part in parts[place : place + 1] for each in self._take(part)]
                parts[place : place + 1] = self._stored([*old, *homes[place]])
            if homes:
                self._vault.store(LOG, _INDEX, parts)

    def between(
        self, since_s: float = -math.inf, until_s: float = math.inf, *, backwards: bool = False
    ) -> Iterator[SiteEntry]:
        """Hold a snapshot while reading, as a sync replaces parts."""
        step = -1 if backwards else 1
        for part in self._index()[::step]:
            if part.last_s >= since_s and part.first_s <= until_s:
                yield from (e for e in self._read(part)[::step] if since_s <= e.unix_s <= until_s)

    def rewrite(
        self, change: Callable[[SiteEntry], SiteEntry | None], until_s: float = math.inf
    ) -> None:
        """Replace entries up to a time, and delete those for which `change` gives None."""
        with self._vault.transaction():
            self._write_changes()
            parts, kept = self._index(), list[_Part]()
            for part in parts:
                old = self._read(part) if part.first_s <= until_s else []
                if (new := [*filter(None, map(change, old))]) == old:
                    kept.append(part)
                else:
                    self._vault.delete(LOG, part.id)
                    kept += self._stored(new)
            if kept != parts:
                self._vault.store(LOG, _INDEX, kept)

    def delete_before(self, cutoff_s: float) -> None:
        self.rewrite(lambda e: e if (e.collected_s or e.unix_s) >= cutoff_s else None, cutoff_s)

    def _write_changes(self) -> None:
        changes, self._changes = self._changes, []
        if self._changes_at == self._vault.revision:
            self.add(changes)

    def _index(self) -> list[_Part]:
        """A new log has none, and a damaged one is made again from the parts."""
        with suppress(DamagedRecordError):
            return self._vault.load(LOG, _INDEX, list[_Part])
        parts = []
        for id_ in self._vault.ids(LOG):
            with suppress(DamagedRecordError, msgspec.DecodeError):
                entries = self._vault.load(LOG, id_, list[SiteEntry])
                parts.append(_Part(id_, entries[0].unix_s, entries[-1].unix_s))
        return sorted(parts, key=lambda part: (part.first_s, part.last_s))

    def _read(self, part: _Part) -> list[SiteEntry]:
        try:
            return self._vault.load(LOG, part.id, list[SiteEntry])
        except (DamagedRecordError, msgspec.DecodeError):
            ends = (part.first_s, "start"), (part.last_s, "end")
            lost = "the site's copy of the log is damaged, and the lost entries {} here"
            return [SiteEntry(t, True, None, None, "fault", None, lost.format(w)) for t, w in ends]

    def _take(self, part: _Part) -> list[SiteEntry]:
        entries = self._read(part)
        self._vault.delete(LOG, part.id)
        return entries

    def _stored(self, entries: list[SiteEntry]) -> list[_Part]:
        entries.sort(key=lambda entry: entry.unix_s)
        parts = []
        for start in range(0, len(entries), _PART):
            some = entries[start : start + _PART]
            parts.append(_Part(secrets.token_hex(8), some[0].unix_s, some[-1].unix_s))
            self._vault.store(LOG, parts[-1].id, some)
        return parts


@cache
def _account() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
