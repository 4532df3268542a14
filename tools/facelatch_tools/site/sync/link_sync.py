"""The site's end of the link: publishes each unit's roster, and waits for the receipts."""

import json
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from facelatch.core.door.commands import Action
from facelatch.errors import FacelatchError
from facelatch.link.connection import Connection
from facelatch.link.live import ASK_FOR_A_CHALLENGE
from facelatch.link.topics import Topics, model_file, unit_in
from facelatch.store import commands
from facelatch.store.config import Broker
from facelatch.store.messages import FORMAT
from facelatch.terminal import progress
from facelatch_tools.site.records import DoorRecord, UnitRecord
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.receipts import settle, take_receipt
from facelatch_tools.site.sync.recovery import awaited_doors
from facelatch_tools.site.sync.stick_sync import Outcome
from facelatch_tools.site.sync.updates import embed_everyone, next_parcels

WAIT_S = 120.0
"""A new pack's self-test may take a board a minute."""
_AWAY_S = 10.0
_MOST_ROUNDS = 10
_ANY = Topics.of("+")


def saved_broker(site: Site) -> Broker:
    if (broker := site.settings.broker) is None:
        raise FacelatchError("The site has no broker yet. Give its address (`--broker`).")
    return broker


class LinkSync:
    def __init__(self, site: Site, broker: Broker, wait_s: float = WAIT_S) -> None:
        self._site, self._broker, self._wait_s = site, broker, wait_s
        self._connection = Connection(broker, [_ANY.link, _ANY.receipt])
        self._outcome, self._online = Outcome(), set[str]()
        self._refused: dict[str, str] = {}

    def sync(self) -> Outcome:
        """The broker is remembered. It keeps each roster for a door that is away."""
        site, outcome = self._site, self._outcome
        with self._connection:
            self._connection.require_connected()
            if site.settings.broker != self._broker:
                with site.vault.transaction():
                    site.store_settings(replace(site.settings, broker=self._broker))
            for _ in range(_MOST_ROUNDS):
                before = awaited_doors(site), len(outcome.recovered)
                silent = self._collect(self._publish())
                settle(site)
                has_learned = before != (awaited_doors(site), len(outcome.recovered))
                answered = (unit for unit in self._units().values() if unit.id not in silent)
                if not (has_learned or any(map(_has_more_to_tell, answered))):
                    break
        doors, units = {door.id: door.name for door in site.doors.all_ever()}, self._units()
        for id_ in silent & units.keys():
            why = self._refused.get(id_, "It has not answered. It will catch up once it connects.")
            outcome.warnings.append(f"{doors[units[id_].door_id]}: {why}")
        return outcome

    def _units(self) -> dict[str, UnitRecord]:
        return {unit.id: unit for unit in self._site.doors.units() if unit.state != "gone"}

    def _publish(self) -> dict[str, str]:
        """Return the id of the update that each unit is to answer."""
        site, connection, asked = self._site, self._connection, {}
        self._outcome.warnings += embed_everyone(site)
        for parcel in next_parcels(site):
            topics, asked[parcel.unit.id] = Topics.of(parcel.unit.id), parcel.update.id
            connection.leave(topics.roster, parcel.rosters[FORMAT])
            if parcel.invitation:
                connection.leave(topics.pairing, parcel.invitation)
        for unit in site.doors.units():
            if unit.state == "gone":
                for topic in (topics := Topics.of(unit.id)).roster, topics.pairing, topics.receipt:
                    connection.leave(topic, b"")
        try:
            self._publish_models()
        except FacelatchError as error:
            self._outcome.failure = FacelatchError(f"The models were not sent. {error}")
        connection.flush()
        return asked

    def _publish_models(self) -> None:
        settings = self._site.settings
        assert settings.pack
        reports = (unit.report for unit in self._units().values() if unit.state == "in use")
        if any(not r or r.pack_trouble or r.pack_id != settings.pack.id for r in reports):
            pack, old = self._site.pack(), settings.previous_pack
            files = dict.fromkeys(old.sha256.values(), b"") if old else {}
            files |= {sha256: pack.read(name) for name, sha256 in pack.manifest.sha256.items()}
            for sha256, data in files.items():
                self._connection.leave(model_file(sha256), data)

    def _collect(self, asked: dict[str, str]) -> set[str]:
        """Return the units that did not answer. One that is not connected is given less time."""
        start_t, waiting = time.monotonic(), set(asked)
        for left in progress(range(len(asked), 0, -1), "Waiting for the doors"):
            while len(waiting) >= left:
                limit_s = self._wait_s if waiting & self._online else min(self._wait_s, _AWAY_S)
                if time.monotonic() - start_t > limit_s or self._connection.trouble:
                    return waiting
                message = self._connection.take(0.1)
                if not (message and message.payload and (id_ := unit_in(message.topic)) in asked):
                    continue
                if message.topic == Topics.of(id_).link:
                    (self._online.add if message.payload == b"online" else self._online.discard)(
                        id_
                    )
                elif self._answer_in(id_, message.payload) == asked[id_]:
                    waiting.discard(id_)
        return waiting

    def _answer_in(self, unit_id: str, sealed: bytes) -> str | None:
        try:
            self._outcome.recovered += take_receipt(self._site, unit_id, sealed)
        except FacelatchError as error:
            self._refused[unit_id] = str(error)
            return None
        report = self._site.vault.load("unit", unit_id, UnitRecord).report
        return report.answers if report else None


def _has_more_to_tell(unit: UnitRecord) -> bool:
    """Some of its log, or that it has taken a roster whose number it had passed."""
    report = unit.report
    if report is None or unit.log_trouble or unit.unreadable:
        return False
    return report.last_log_number > unit.log_head.number or report.counter < unit.counter


def send_command(site: Site, broker: Broker, door: DoorRecord, action: Action) -> None:
    """The answer is not signed, so it is only the broker's word. The door's log is the record."""
    if not door.link.commands:
        raise FacelatchError(
            f"{door.name} takes no commands. Allow them (`doors edit --commands yes`), and sync it."
        )
    (unit,) = (unit for unit in site.doors.units_at(door) if unit.state == "in use")
    topics = Topics.of(unit.id)
    with Connection(broker, [topics.challenge, topics.answer], max_bytes=1000) as connection:
        connection.require_connected()
        connection.announce(topics.command, ASK_FOR_A_CHALLENGE)
        if (given := connection.wait_for(topics.challenge, _AWAY_S)) is None:
            raise FacelatchError(f"{door.name} has not answered, so nothing was sent. Try again.")
        challenge = given.payload.decode(errors="replace")
        text = msgspec.json.encode(
            commands.signed(site.settings.keys[-1], unit.id, challenge, action)
        )
        site.log.note("door_changed", f"it was sent the command {action}", door=door.id)
        connection.announce(topics.command, text)
        give_up_t = time.monotonic() + _AWAY_S
        while message := connection.wait_for(topics.answer, give_up_t - time.monotonic()):
            with suppress(ValueError, LookupError, TypeError):
                answer = json.loads(message.payload)
                if answer["command"] == commands.hash_of_code(text.decode()):
                    if refusal := answer["refusal"]:
                        raise FacelatchError(f"{door.name} refused, as {refusal}.")
                    return
    raise FacelatchError(f"{door.name} did not say whether it obeyed. Sync it, and see its log.")
