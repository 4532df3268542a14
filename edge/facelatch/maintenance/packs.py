"""Starts a unit's pack, and goes back to the one before when it must or is asked to."""

from contextlib import suppress

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.maintenance.journal import journal
from facelatch.store.config import Config
from facelatch.store.pack import Manifest
from facelatch.store.unit import Storage, Unit
from facelatch.vision.observer import Networks
from facelatch.vision.selftest import self_test, self_test_apart

_TRIES = 2  # one start that never finished may have been a power cut


def roll_back(storage: Storage, why: str) -> Manifest:
    storage.required_holdings()
    with storage.locked():
        holdings = storage.required_holdings().gone_back(why)
        storage.commit(replace(holdings, variant=self_test_apart(storage.models, holdings.pack)))
    journal(storage, "rolled_back", f"to {holdings.pack.id}: {why}")
    return holdings.pack


def start(storage: Storage, config: Config) -> tuple[Unit, Networks]:
    """Load the models. A new pack's starts are counted first, as a crash leaves no chance after."""
    starts = storage.required_holdings().unproven_starts
    if starts is None:
        return _load(storage, config)
    if starts >= _TRIES:
        roll_back(storage, "the new pack crashed the door as it started")
        return _load(storage, config)
    pack = _count_start(storage, starts + 1, None)
    try:
        unit, networks = _load(storage, config)
        self_test(unit.pack)
    except FacelatchError as error:
        roll_back(storage, f"the new pack did not start: {error}")
        return _load(storage, config)
    _count_start(storage, None, pack)
    return unit, networks


def _load(storage: Storage, config: Config) -> tuple[Unit, Networks]:
    unit = storage.unit(config)
    try:
        return unit, Networks(unit.pack)
    except Exception as error:  # the runtimes' errors share no narrower root
        raise FacelatchError(f"The pack does not load ({error}). Sync another.") from error


def _count_start(storage: Storage, starts: int | None, only_for: Manifest | None) -> Manifest:
    holdings = storage.required_holdings()
    with suppress(OSError), storage.locked():  # a full disk must not keep the door from starting
        holdings = storage.required_holdings()
        if only_for in (None, holdings.pack):
            storage.commit(replace(holdings, unproven_starts=starts))
    return holdings.pack
