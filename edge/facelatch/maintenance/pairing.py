"""Makes a unit trust one site, and makes it forget."""

import time
from collections.abc import Callable
from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch.maintenance.journal import journal
from facelatch.store.audit import LOG_FILE
from facelatch.store.envelopes import Keys, PublicKeys, open_invitation
from facelatch.store.site_copies import SiteCopies
from facelatch.store.stick import Kind, Stick
from facelatch.store.unit import Storage
from facelatch.store.unit_logs import set_aside
from facelatch.store.unit_records import Identity


def pair(storage: Storage, root: Path, code: str) -> Identity:
    def invitation(unit_id: str) -> bytes | None:
        stick = Stick.inviting(root, unit_id)
        return stick.read(unit_id, Kind.PAIRING) if stick else None

    return pair_from(storage, code, invitation, f"in {root}")


def pair_from(
    storage: Storage, code: str, find_invitation: Callable[[str], bytes | None], where: str
) -> Identity:
    pairing_keys = Keys.from_code(code)
    unit_id = pairing_keys.public.id
    with storage.locked():
        if identity := storage.identity():
            if identity.unit_id == unit_id:
                return identity
            raise FacelatchError(
                f"This unit is already paired, as {identity.door_name}. "
                "To pair it afresh, first run `facelatch unit reset` on it."
            )
        if unit_id in (guard := storage.guard()).positions:
            raise FacelatchError(
                "That code has been used. Get another with `facelatch doors add NAME --again`."
            )
        if (sealed := find_invitation(unit_id)) is None:
            raise FacelatchError(
                f"Nothing {where} matches that code. Check the code, and that the site has "
                "written there since the door was added."
            )
        invitation = open_invitation(sealed, pairing_keys)
        site = PublicKeys(invitation.site_verify_key, invitation.site_public_key)
        identity = Identity(2, invitation.door_name, site.id, site, pairing_keys, Keys.generate())
        if guard.site_id != site.id:
            _put_away_the_last_site(storage)
        storage.adopt(identity)
    journal(storage, "paired", f"as {identity.door_name}, with the site {site.id}")
    return identity


def reset(storage: Storage) -> None:
    with storage.locked():
        storage.reset()
    journal(storage, "reset", "the site and its people were forgotten")


def _put_away_the_last_site(storage: Storage) -> None:
    """A site must not collect another's log, or learn its people's names."""
    storage.keep_names({})
    SiteCopies(storage.folder).drop_all_but([])
    if (storage.folder / LOG_FILE).exists():
        set_aside(storage.folder, "before-pairing", time.time())
