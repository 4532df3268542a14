"""The site's end of the link: publishes each unit's roster, and waits for the receipts."""

import time

from msgspec.structs import replace

from facelatch.errors import Cure, FacelatchError
from facelatch.link.connection import Connection
from facelatch.link.topics import Topics, echo, model_file, site_copy, unit_in
from facelatch.store.config import Broker
from facelatch.terminal import progress
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.receipts import settle, take_receipt
from facelatch_tools.site.sync.recovery import merge_carried_copy
from facelatch_tools.site.sync.stick_sync import Outcome
from facelatch_tools.site.sync.updates import embed_everyone, next_parcels
from facelatch_tools.site.unit_records import UnitRecord

WAIT_S = 120.0
"""A new pack's self-test may take a board a minute."""
AWAY_S = 10.0
_MOST_ROUNDS = 10
_ANY = Topics.of("+")


def saved_broker(site: Site) -> Broker:
    if (broker := site.settings.broker) is None:
        raise FacelatchError("The site has no broker yet. Give its address.", Cure("--broker"))
    return broker


class LinkSync:
    def __init__(self, site: Site, broker: Broker, wait_s: float = WAIT_S) -> None:
        self._site, self._broker, self._wait_s = site, broker, wait_s
        self._connection = Connection(broker, [_ANY.link, _ANY.receipt])
        self._outcome, self._online = Outcome(), set[str]()
        self._refused: dict[str, str] = {}
        self._unread = set[str]()
        """The units whose roster on the broker is one that the site knows nothing about."""

    def sync(self) -> Outcome:
        """The broker is remembered. It keeps each roster for a door that is away."""
        site, outcome = self._site, self._outcome
        self._read_what_is_kept()
        with self._connection:
            self._connection.require_connected()
            if site.settings.broker != self._broker:
                with site.transaction():
                    site.store_settings(replace(site.settings, broker=self._broker))
            for _ in range(_MOST_ROUNDS):
                before = site.editor.awaited_doors(), len(outcome.recovered)
                silent = self._collect(self._publish())
                settle(site)
                has_learned = before != (site.editor.awaited_doors(), len(outcome.recovered))
                answered = (unit for unit in self._units().values() if unit.id not in silent)
                if not (has_learned or any(map(_has_more_to_tell, answered))):
                    break
        doors, units = {door.id: door.name for door in site.doors.all_ever()}, self._units()
        for id_ in silent & units.keys():
            why = self._refused.get(id_, "It has not answered. It will catch up once it connects.")
            outcome.warnings.append(f"{doors[units[id_].door_id]}: {why}")
        for id_ in self._unread & units.keys():
            outcome.warnings.append(
                f"{doors[units[id_].door_id]}: The broker holds changes for it that this site "
                "cannot read, so nothing was sent in their place. Sync again once it connects."
            )
        return outcome

    def _read_what_is_kept(self) -> None:
        """A lost site may have left a withdrawal on the broker, for a door that is still away."""
        site, topic = self._site, site_copy(self._site.settings.site_id)
        sealed = self._kept([topic]).get(topic)
        recovered = merge_carried_copy(site, sealed) if sealed else None
        self._outcome.recovered += recovered or []
        if recovered is None and site.editor.awaited_doors():
            kept = self._kept([_ANY.roster, _ANY.link])
            for unit in self._units().values():
                topics = Topics.of(unit.id)
                if (
                    unit.holds_up_recovery
                    and topics.roster in kept
                    and kept.get(topics.link) != b"online"
                ):
                    self._unread.add(unit.id)

    def _kept(self, topics: list[str]) -> dict[str, bytes]:
        last = echo(self._site.settings.site_id)
        with Connection(self._broker, [*topics, last]) as connection:
            connection.require_connected()
            return connection.kept(last)

    def _units(self) -> dict[str, UnitRecord]:
        return {unit.id: unit for unit in self._site.doors.units() if unit.state != "gone"}

    def _publish(self) -> dict[str, str]:
        """Return the id of the update that each unit is to answer."""
        site, connection, asked = self._site, self._connection, {}
        self._outcome.warnings += embed_everyone(site)
        for parcel in next_parcels(site):
            if parcel.unit.id in self._unread:
                continue
            topics, asked[parcel.unit.id] = Topics.of(parcel.unit.id), parcel.update.id
            connection.leave(topics.roster, parcel.roster)
            if parcel.invitation:
                connection.leave(topics.pairing, parcel.invitation)
        if not self._unread:
            connection.leave(site_copy(site.settings.site_id), parcel.update.site_copy)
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
                limit_s = self._wait_s if waiting & self._online else min(self._wait_s, AWAY_S)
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
        report = self._site.doors.unit(unit_id).report
        return report.answers if report else None


def _has_more_to_tell(unit: UnitRecord) -> bool:
    """Some of its log, or that it has taken a roster whose number it had passed."""
    report = unit.report
    if report is None or unit.log_trouble or unit.unreadable:
        return False
    return report.last_log_number > unit.log_head.number or report.counter < unit.counter
