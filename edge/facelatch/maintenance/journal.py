"""Puts a change to the unit in its audit log."""

import time
from contextlib import suppress

from facelatch.devices.clock import WallClock
from facelatch.store.audit import Entry, LogError
from facelatch.store.unit import Storage
from facelatch.store.unit_logs import record


def journal(storage: Storage, event: str, detail: str) -> None:
    """A full disk must not undo or hide a change that has been made, so this never raises."""
    with suppress(LogError, OSError):
        trusted = WallClock(storage.folder).now() is not None
        record(storage.folder, [Entry(time.time(), trusted, event, None, detail)])
