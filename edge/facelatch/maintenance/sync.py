"""Applies a stick to a unit, and leaves a receipt on it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.maintenance.journal import journal
from facelatch.store.audit import AuditLog, Entry, LogError, Mark
from facelatch.store.envelopes import open_update, seal_receipt
from facelatch.store.messages import Receipt, Standing, Update
from facelatch.store.stick import Kind, Stick
from facelatch.store.unit import DamagedError, Holdings, Identity, Ledger, Storage
from facelatch.vision.selftest import self_test_apart

_LOG_ENTRIES_A_TRIP = 200_000


@dataclass(frozen=True)
class Synced:
    changed: bool
    holdings: Holdings
    problem: str | None
    """What did not go through, although the people did."""


def sync(storage: Storage, root: Path) -> Synced:
    if (identity := storage.identity()) is None:
        raise FacelatchError(f"{storage.folder} is not paired. Run `facelatch unit pair` first.")
    with storage.locked():
        try:
            stick = Stick(root, identity.site.id)
            update, fingerprint = _read_update(stick, identity)
            try:
                synced = _apply(storage, stick, update, fingerprint)
            except (FacelatchError, OSError):
                # The site wrote this stick, and may be a restored one that needs to catch up.
                with suppress(FacelatchError, OSError):
                    _leave_receipt(storage, stick, identity, update.log_from)
                raise
        except FacelatchError as error:
            journal(storage, "stick_refused", str(error))
            raise
        try:
            _leave_receipt(storage, stick, identity, update.log_from)
        except OSError as error:
            problem = f"No receipt could be left ({error.strerror}). Make the stick writable."
            return Synced(synced.changed, synced.holdings, problem)
    return synced


def _read_update(stick: Stick, identity: Identity) -> tuple[Update, bytes]:
    signed = stick.read(identity.door_id, Kind.ROSTER)
    if signed is None:
        raise FacelatchError(
            f"The stick has nothing for {identity.door_name}. Write it from this door's own site."
        )
    update = open_update(signed, identity.site, [identity.own, identity.first])
    if update.door_id != identity.door_id:
        raise FacelatchError("The roster was written for another door. Write the stick again.")
    return update, hashlib.sha256(signed).digest()


def _apply(storage: Storage, stick: Stick, update: Update, fingerprint: bytes) -> Synced:
    old, ledger = _undamaged(storage), storage.ledger()
    newest = ledger.counters.get(update.door_id, 0)
    applied = old is not None and old.fingerprint == fingerprint
    # With its own roster damaged, the unit may take the same one again.
    if update.counter < newest or (update.counter == newest and old and not applied):
        raise FacelatchError(
            f"The stick is old: its roster is number {update.counter}, and this door has had "
            f"number {newest}. Read it at the site, and write it again."
        )
    offered = stick.pack(update.pack).verified()
    if old and applied:
        if old.pack == update.pack:
            offered.copy_among(storage.models)  # mends a damaged copy
        return Synced(False, old, None)

    ledger |= Ledger(counters={update.door_id: update.counter}, removed=frozenset(update.removed))
    update = _merged(update, old, ledger)
    new = replace(old, ledger=ledger, update=update, fingerprint=fingerprint) if old else None
    problem = None
    if old is None or update.pack.id != old.declined_pack_id:
        offered.copy_among(storage.models)
    if old is None or update.pack.id not in (old.pack.id, old.declined_pack_id):
        try:
            variant = self_test_apart(storage.models, update.pack)
        except FacelatchError as error:
            if new is None:
                raise
            problem = f"{error} The door keeps its pack, and has the new list of people."
            new = replace(new, pack_trouble=str(error))
        else:
            previous = old.pack if old else None
            new = Holdings(1, ledger, update, fingerprint, update.pack, variant, previous)
            new = replace(new, unproven_starts=0 if previous else None)
    assert new
    if new.pack == update.pack:
        new = replace(new, pack_trouble=None)
    storage.commit(new)
    summary = f"roster {update.counter}, {len(update.members)} enrolled, pack {new.pack.id}"
    journal(storage, "updated", f"{summary}. {problem}" if problem else summary)
    return Synced(True, new, problem)


def _merged(update: Update, old: Holdings | None, ledger: Ledger) -> Update:
    """Leave out whoever was ever removed, and keep the others' templates for the unit's packs."""
    had = {member.id: member.templates for member in old.update.members} if old else {}
    tags = {pack.embedder_tag for pack in (old.pack, old.previous_pack) if pack} if old else set()
    members = [
        replace(
            m, templates={t: v for t, v in had.get(m.id, {}).items() if t in tags} | m.templates
        )
        for m in update.members
        if m.id not in ledger.removed
    ]
    return replace(update, members=members, removed=[])


def _undamaged(storage: Storage) -> Holdings | None:
    try:
        return storage.holdings()
    except DamagedError:
        return None


def _leave_receipt(storage: Storage, stick: Stick, identity: Identity, asked: Mark) -> None:
    holdings, ledger = _undamaged(storage), storage.ledger()
    after, entries = asked, list[Entry]()
    try:
        with AuditLog(storage.folder) as log:
            (after, entries), trouble = log.since(asked, _LOG_ENTRIES_A_TRIP), log.tampering()
    except LogError as error:
        trouble = str(error)
    standing = Standing(
        ledger.generation,
        ledger.counters.get(identity.door_id, 0),
        holdings.update.digest if holdings else "",
        holdings.pack.id if holdings else None,
        holdings.pack_trouble if holdings else None,
    )
    members = [member.id for member in holdings.update.members] if holdings else []
    receipt = Receipt(1, standing, members, sorted(ledger.removed), asked, after, entries, trouble)
    sealed = seal_receipt(receipt, identity.first, identity.own, identity.site)
    stick.write(identity.door_id, Kind.RECEIPT, sealed)
