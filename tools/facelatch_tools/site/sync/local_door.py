"""A door whose unit is this same machine. It is synced as each change is made, with no stick."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.maintenance.pairing import pair_from
from facelatch.maintenance.sync import sync
from facelatch.store.envelopes import Keys
from facelatch.store.messages import FORMAT
from facelatch.store.unit import Storage
from facelatch.store.unit_logs import last_number, page_for_the_site
from facelatch_tools.site.access.plans import digest_of
from facelatch_tools.site.records import UnitRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.receipts import settle, take_log, take_receipt
from facelatch_tools.site.sync.updates import embed_everyone, next_parcels, plan_for_unit

_MOST_ROUNDS = 3  # a restored site asks, learns, and then tells


def pair_here(site: Site, code: str, state: Path) -> None:
    """Call it in the transaction that made the code, so that a failure leaves no door behind."""
    if state.exists() and not _is_ours(state):
        raise FacelatchError(f"{state} belongs to another user. Run Facelatch as that user.")
    if site.settings.pack is None:  # now, so that a failed download is not passed over
        site.use_pack(site.pack())
    unit = site.vault.load("unit", Keys.from_code(code).public.id, UnitRecord)
    pair_from(Storage(state), code, lambda _: unit.invitation, "at the site")
    site.doors.store_unit(replace(unit, state_folder=str(state.resolve())))


def local_state(site: Site) -> Path | None:
    return next((storage.folder for _, storage in _local_units(site)), None)


def follow_changes(site: Site) -> None:
    """If a sync fails, the door's status says that it needs one, and who could still get in."""

    def after_commit() -> None:
        site.vault.after_commit = None
        try:
            with suppress(FacelatchError, OSError):
                _sync_if_changed(site)
        finally:
            site.vault.after_commit = after_commit

    site.vault.after_commit = after_commit


def catch_up(site: Site) -> None:
    """Collect what the door has logged, and give it any change that it has missed."""
    collect_logs(site)
    if site.vault.after_commit:
        site.vault.after_commit()


def collect_logs(site: Site) -> None:
    for unit, storage in _local_units(site):
        if last_number(storage.folder) != unit.log_head.number:
            take_log(site, unit.id, page_for_the_site(storage.folder, [unit.log_head]))


def _sync_if_changed(site: Site) -> None:
    for _ in range(_MOST_ROUNDS):
        behind = {
            u.id: storage for u, storage in _local_units(site) if _is_behind(site, u, storage)
        }
        if not behind:
            return
        embed_everyone(site)
        for parcel in next_parcels(site, only=behind):
            receipts: list[bytes] = []
            with suppress(FacelatchError):  # the receipt says why
                storage, sealed = behind[parcel.unit.id], parcel.rosters[FORMAT]
                sync(storage, FORMAT, sealed, site.stored_pack, receipts.append)
            for receipt in receipts:
                take_receipt(site, parcel.unit.id, receipt)
        settle(site)


def _is_behind(site: Site, unit: UnitRecord, storage: Storage) -> bool:
    door = next(door for door in site.doors.all_ever() if door.id == unit.door_id)
    wanted = digest_of(plan_for_unit(site, unit, door), settings := site.settings)
    state, report = storage.installed_if_whole(), unit.report
    if not (state and report) or unit.asked is not None:
        return True
    digests = {state.digest, report.digest, *(sent.digest for sent in unit.sent)}
    return digests != {wanted} or report.site_key_id != settings.keys[-1].public.id


def _local_units(site: Site) -> list[tuple[UnitRecord, Storage]]:
    """A site that has been restored on another machine has none."""
    found = []
    for unit in site.doors.units():
        if unit.state_folder and unit.state != "gone":
            with suppress(FacelatchError, OSError):
                identity = (storage := Storage(Path(unit.state_folder))).identity()
                if identity and identity.unit_id == unit.id and _is_ours(storage.folder):
                    found.append((unit, storage))
    return found


def _is_ours(state: Path) -> bool:
    """Any other user, root too, would leave files that the door cannot read."""
    return os.name != "posix" or state.stat().st_uid == os.geteuid()
