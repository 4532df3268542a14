"""Finds out how this unit's door stands, for its site to show."""

from collections.abc import Collection

from facelatch.core.access.hours import format_hours
from facelatch.devices import status_socket
from facelatch.devices.clock import WallClock
from facelatch.errors import FacelatchError
from facelatch.store.config import Config
from facelatch.store.door_notes import DoorNotes
from facelatch.store.messages import Condition
from facelatch.store.unit import Storage


def condition_of(storage: Storage, just_replaced: Collection[str] = ()) -> Condition:
    """The door has yet to load the parts in `just_replaced`, so its word on those is left out."""
    notes, wall = DoorNotes(storage.folder), WallClock(storage.folder)
    memory, status = notes.memory(), status_socket.ask(storage.folder, status_socket.STATUS)
    troubles = dict(status["troubles"]) if status else {}
    try:
        config = storage.config()
    except (FacelatchError, OSError) as error:
        config, troubles["config"] = Config(), f"The door cannot start with it. {error}"
    left_out = {"clock", *just_replaced}  # `at_s` tells of the clock
    return Condition(
        at_s=wall.now(),
        running=status is not None,
        has_ever_run=notes.relay() is not None or status is not None,
        lockdown=status["lockdown"] if status else memory.lockdown,
        troubles={part: trouble for part, trouble in troubles.items() if part not in left_out},
        passed_s=wall.passed_s,
        own_open_periods=format_hours(config.door.open_spans()),
        used_codes=memory.used_codes,
        readers=frozenset(config.readers),
        has_a_panel=config.panel is not None,
    )
