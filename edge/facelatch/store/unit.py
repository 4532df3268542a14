"""A unit's storage.

The people and the choice of pack are in one file, which is replaced whole, so they change together
or not at all. There is only ever the newest list of people: going back a pack changes the pack
alone, and so cannot bring anyone back.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
import numpy as np
from filelock import FileLock
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.config import Config, read_config
from facelatch.store.envelopes import Keys, PublicKeys
from facelatch.store.files import write_whole
from facelatch.store.messages import Update
from facelatch.store.pack import Manifest, Pack, Strict, keep_only
from facelatch.store.roster import Roster

T = TypeVar("T")


class DamagedError(FacelatchError):
    """One of the unit's own files does not match its checksum."""


class Identity(Strict, frozen=True):
    format: Literal[1]
    door_name: str
    site: PublicKeys
    first: Keys
    own: Keys

    @property
    def door_id(self) -> str:
        return self.first.public.id


class Ledger(Strict, frozen=True):
    """What must never be forgotten. It only grows, and outlives even a reset."""

    format: Literal[1] = 1
    generation: int = 0
    counters: dict[str, int] = {}  # noqa: RUF012  msgspec copies it
    """The newest roster seen, by door id. A code whose door id is here has been used."""
    removed: frozenset[str] = frozenset()

    def __or__(self, other: "Ledger") -> "Ledger":
        doors = self.counters | other.counters
        counters = {door: max(count, self.counters.get(door, 0)) for door, count in doors.items()}
        generation = max(self.generation, other.generation)
        return Ledger(1, generation, counters, self.removed | other.removed)


class Holdings(Strict, frozen=True):
    format: Literal[1]
    ledger: Ledger
    update: Update
    fingerprint: bytes
    """Of the roster file that `update` came in."""
    pack: Manifest
    variant: str
    """The form of the pack's embedder that was fastest on this unit."""
    previous_pack: Manifest | None = None
    declined_pack_id: str | None = None
    """A pack that this unit went back from. A later stick does not bring it back."""
    pack_trouble: str | None = None
    unproven_starts: int | None = None
    """How often a new pack has been started with no success yet. None once it has run."""

    def gone_back(self, why: str) -> "Holdings":
        if self.previous_pack is None:
            raise FacelatchError("This unit has had only one pack, so there is none to go back to.")
        return replace(
            self,
            pack=self.previous_pack,
            previous_pack=self.pack,
            declined_pack_id=self.pack.id,
            pack_trouble=None if self.previous_pack == self.update.pack else why,
            unproven_starts=None,
        )


@dataclass(frozen=True)
class Unit:
    """All that a door needs in order to decide."""

    pack: Pack
    roster: Roster
    config: Config


class Storage:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.models = folder / "models"
        self.holdings_file = folder / "roster.bin"
        self.config_file = folder / "config.toml"
        self._identity_file, self._ledger_file = folder / "identity.bin", folder / "ledger.bin"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this to change anything. Readers need no lock."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / "lock", mode=0o600):
            yield

    def config(self) -> Config:
        return read_config(self.config_file) if self.config_file.exists() else Config()

    def identity(self) -> Identity | None:
        return _read(self._identity_file, Identity, "Run `facelatch unit reset`, and pair again.")

    def holdings(self) -> Holdings | None:
        return _read(self.holdings_file, Holdings, "Sync the newest stick again.")

    def required_holdings(self) -> Holdings:
        if (holdings := self.holdings()) is None:
            raise FacelatchError(
                f"{self.folder} holds no roster. Run `facelatch unit pair`, and then `unit sync`."
            )
        return holdings

    def ledger(self) -> Ledger:
        """There are two copies, so that one damaged file does not let an old stick back in."""
        try:
            holdings = self.holdings()
        except DamagedError:
            holdings = None
        try:
            kept = _read(self._ledger_file, Ledger, "Delete this unit's folder, and pair again.")
        except DamagedError:
            if holdings is None:
                raise
            kept = None
        return (kept or Ledger()) | (holdings.ledger if holdings else Ledger())

    def timezone(self) -> ZoneInfo | None:
        holdings = self.holdings()
        return _zone(holdings.update.timezone) if holdings else None

    def version(self) -> object:
        """Changes whenever the holdings do."""
        try:
            found = self.holdings_file.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def unit(self, config: Config | None = None) -> Unit:
        holdings = self.required_holdings()
        tag, update, removed = holdings.pack.embedder_tag, holdings.update, self.ledger().removed
        members = [m for m in update.members if tag in m.templates and m.id not in removed]
        roster = Roster(
            tag,
            [member.name for member in members],
            np.array([np.frombuffer(member.templates[tag], "<f4") for member in members]),
            {member.name: member.rules for member in members},
            _zone(update.timezone),
            frozenset(update.holidays),
            update.thresholds.get(tag, 0.0),
        )
        pack = Pack.among(self.models, holdings.pack).using(holdings.variant).verified()
        return Unit(pack, roster, config or self.config())

    def adopt(self, identity: Identity) -> None:
        _write(self._identity_file, identity)
        _write(self._ledger_file, self.ledger() | Ledger(counters={identity.door_id: 0}))

    def commit(self, holdings: Holdings) -> None:
        ledger = holdings.ledger | self.ledger()
        ledger = replace(ledger, generation=ledger.generation + 1)
        _write(self.holdings_file, replace(holdings, ledger=ledger))
        with suppress(OSError):  # the change has been made; the next one will tidy up
            _write(self._ledger_file, ledger)
            keep_only(self.models, filter(None, (holdings.pack, holdings.previous_pack)))

    def reset(self) -> None:
        _write(self._ledger_file, self.ledger())
        self.holdings_file.unlink(missing_ok=True)
        self._identity_file.unlink(missing_ok=True)
        keep_only(self.models, [])


def _zone(name: str) -> ZoneInfo | None:
    """A zone that is newer than this unit's tables leaves the time unknown, and no more."""
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError:
        return None


def _write(path: Path, record: object) -> None:
    body = msgspec.msgpack.encode(record)
    write_whole(path, hashlib.sha256(body).digest() + body)


def _read(path: Path, kind: type[T], cure: str) -> T | None:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    if hashlib.sha256(data[32:]).digest() != data[:32]:
        raise DamagedError(f"{path} is damaged. {cure}")
    try:
        return msgspec.msgpack.decode(data[32:], type=kind)
    except msgspec.DecodeError as error:
        raise FacelatchError(f"{path} is from a later Facelatch. Upgrade this one.") from error
