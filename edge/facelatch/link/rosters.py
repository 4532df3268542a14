"""A unit's end of a sync over the link. It takes and gives the same sealed messages as a stick."""

import hashlib
import threading
from collections.abc import Callable
from functools import partial

from facelatch.errors import FacelatchError
from facelatch.link.connection import CONNECTED, Connection
from facelatch.link.topics import Topics, model_file
from facelatch.maintenance.pairing import pair_from
from facelatch.maintenance.sync import Synced, paired_identity, sync
from facelatch.store.config import Broker
from facelatch.store.envelopes import ForgeryError
from facelatch.store.messages import FORMAT
from facelatch.store.pack import Manifest, Pack
from facelatch.store.unit import Storage

Tell = Callable[[Synced | str], None]
"""Is given each sync, and each change in what is wrong."""

_MODEL_WAIT_S = 60  # for one that is not there. The people are applied after that, without it.
_INVITATION_WAIT_S = 10


def pair_by_link(storage: Storage, broker: Broker, code: str) -> None:
    def invitation(unit_id: str) -> bytes | None:
        with Connection(broker, [topic := Topics.of(unit_id).pairing]) as connection:
            connection.require_connected()
            return (message := connection.wait_for(topic, _INVITATION_WAIT_S)) and message.payload

    pair_from(storage, code, invitation, "on the broker")


def carry_rosters(storage: Storage, broker: Broker, stop: threading.Event, tell: Tell) -> None:
    topics, seen, told = Topics.of(unit_id := paired_identity(storage).unit_id), set[bytes](), ""
    with Connection(broker, [topics.roster], will=topics.link) as connection:
        find_pack, send = partial(_pack, broker), partial(connection.leave, topics.receipt)
        while not stop.is_set():
            message = connection.take(0.25)
            if paired_identity(storage).unit_id != unit_id:
                raise FacelatchError("The unit has been paired again. Start the link again.")
            trouble = connection.trouble
            if message and message.topic == CONNECTED:
                connection.announce(topics.link, "online", retain=True)
                seen.clear()  # the broker may have lost the receipt
                trouble = "Connected."
            elif message and message.payload:
                if (digest := hashlib.sha256(message.payload).digest()) in seen:
                    continue
                try:
                    tell(sync(storage, FORMAT, message.payload, find_pack, send))
                    seen.add(digest)
                except ForgeryError:
                    trouble = "Something that is not this door's roster was ignored."
                except (FacelatchError, OSError) as error:
                    seen.add(digest)
                    trouble = str(error)
            if trouble and trouble != told:
                tell(told := trouble)


def _pack(broker: Broker, manifest: Manifest) -> Pack:
    """A file is fetched only if the unit lacks it, and is checked against the signed manifest."""

    def fetch(name: str) -> bytes:
        with Connection(broker, [topic := model_file(manifest.sha256[name])]) as connection:
            connection.require_connected()
            if (message := connection.wait_for(topic, _MODEL_WAIT_S)) is None:
                raise FacelatchError(f"The broker does not have the model {name}. Sync again.")
            return message.payload

    return Pack(manifest, fetch)
