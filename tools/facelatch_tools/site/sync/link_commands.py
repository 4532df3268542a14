"""Sends doors a signed command over the link."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from facelatch.core.door.commands import Action
from facelatch.errors import FacelatchError
from facelatch.link.connection import Connection
from facelatch.link.live import ASK_FOR_A_CHALLENGE
from facelatch.link.topics import Topics
from facelatch.store import commands
from facelatch.store.config import Broker
from facelatch.store.envelopes import Keys
from facelatch_tools.site.access.doors import ALLOW_COMMANDS
from facelatch_tools.site.records import DoorRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.link_sync import AWAY_S

_AT_ONCE = 50


def send_to_each(
    site: Site, broker: Broker, doors: Sequence[DoorRecord], action: Action
) -> list[FacelatchError | None]:
    """Return why each door did not obey, or None. One that is away does not delay the others."""
    keys = site.settings.keys[-1]
    units = {unit.door_id: unit.id for unit in site.doors.units() if unit.state == "in use"}

    def failure_at(door: DoorRecord) -> FacelatchError | None:
        try:
            _send(keys, broker, door, units[door.id], action)
        except FacelatchError as error:
            return error
        return None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        failures = list(pool.map(failure_at, doors))
    for door, failure in zip(doors, failures, strict=True):
        outcome = "did not confirm" if failure else "obeyed"
        if door.link.commands:
            site.log.note("door_changed", f"it {outcome} the command {action}", door=door.id)
        if not failure:
            _note_obeyed(site, units[door.id], action)
    return failures


def _send(keys: Keys, broker: Broker, door: DoorRecord, unit_id: str, action: Action) -> None:
    """The answer is not signed, so it is only the broker's word. The door's log is the record."""
    if not door.link.commands:
        raise FacelatchError(
            f"{door.name} takes no commands. Allow them, and then sync it.", ALLOW_COMMANDS
        )
    topics = Topics.of(unit_id)
    with Connection(broker, [topics.challenge, topics.answer], max_bytes=1000) as connection:
        connection.require_connected()
        connection.announce(topics.command, ASK_FOR_A_CHALLENGE)
        if (given := connection.wait_for(topics.challenge, AWAY_S)) is None:
            raise FacelatchError(f"{door.name} has not answered, so nothing was sent. Try again.")
        challenge = given.payload.decode(errors="replace")
        text = msgspec.json.encode(commands.signed(keys, unit_id, challenge, action))
        connection.announce(topics.command, text)
        give_up_t = time.monotonic() + AWAY_S
        while message := connection.wait_for(topics.answer, give_up_t - time.monotonic()):
            with suppress(ValueError, LookupError, TypeError):
                answer = json.loads(message.payload)
                if answer["command"] == commands.hash_of_code(text.decode()):
                    if refusal := answer["refusal"]:
                        raise FacelatchError(f"{door.name} refused, as {refusal}.")
                    return
    raise FacelatchError(f"{door.name} did not say whether it obeyed. Sync it, and see its log.")


def _note_obeyed(site: Site, unit_id: str, action: Action) -> None:
    """A door that obeys is running, and it unlocks only outside a lockdown."""
    with site.transaction():
        unit = site.doors.unit(unit_id)
        if unit.condition:
            lockdown = action is Action.LOCKDOWN_ON or (
                action is Action.LOCK and unit.condition.lockdown
            )
            condition = replace(unit.condition, lockdown=lockdown, running=True, has_ever_run=True)
            site.doors.store_unit(replace(unit, condition=condition, heard_s=time.time()))
