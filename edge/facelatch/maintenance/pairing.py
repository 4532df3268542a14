"""Makes a unit trust one site, and makes it forget."""

from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch.maintenance.journal import journal
from facelatch.store.envelopes import Keys, PublicKeys, open_invitation
from facelatch.store.stick import Kind, Stick
from facelatch.store.unit import Identity, Storage


def pair(storage: Storage, root: Path, code: str) -> Identity:
    first = Keys.from_code(code)
    door_id = first.public.id
    with storage.locked():
        if identity := storage.identity():
            if identity.door_id == door_id:
                return identity
            raise FacelatchError(
                f"This unit is already paired, as {identity.door_name}. "
                "To pair it afresh, first run `facelatch unit reset` on it."
            )
        if door_id in storage.ledger().counters:
            raise FacelatchError(
                "That code has been used. Get another with `facelatch doors add NAME --again`."
            )
        stick = Stick.inviting(root, door_id)
        sealed = stick.read(door_id, Kind.PAIRING) if stick else None
        if sealed is None:
            raise FacelatchError(
                f"Nothing in {root} matches that code. Check the code, and that the stick was "
                "written after the door was added."
            )
        invitation = open_invitation(sealed, first)
        site = PublicKeys(invitation.site_verify_key, invitation.site_public_key)
        identity = Identity(1, invitation.door_name, site, first, Keys.generate())
        storage.adopt(identity)
    journal(storage, "paired", f"as {identity.door_name}, with the site {site.id}")
    return identity


def reset(storage: Storage) -> None:
    with storage.locked():
        storage.reset()
    journal(storage, "reset", "the site and its people were forgotten")
