"""What a site and its doors say to each other by stick."""

from datetime import date
from typing import Literal

from facelatch.core.access import Rules
from facelatch.store.audit import Entry, Mark
from facelatch.store.pack import Manifest, Strict


class Invitation(Strict, frozen=True):
    """Tells the holder of a pairing code which site to trust."""

    format: Literal[1]
    door_name: str
    site_verify_key: bytes
    site_public_key: bytes


class Member(Strict, frozen=True):
    id: str
    """Never reused: someone who is removed and enrolled again gets another."""
    name: str
    rules: Rules
    templates: dict[str, bytes]
    """Little-endian 32-bit floats, by embedder tag, so that going back a pack loses nobody."""


class Update(Strict, frozen=True):
    """Everything that one door needs."""

    format: Literal[1]
    door_id: str
    counter: int
    digest: str
    """The site's own fingerprint of this content. It comes back in the receipt."""
    timezone: str
    holidays: list[date]
    members: list[Member]
    removed: list[str]
    pack: Manifest
    log_from: Mark
    """The last log entry that the site has."""
    thresholds: dict[str, float]
    """The site's own, by embedder tag. One counts only where it is above the pack's."""


class Standing(Strict, frozen=True):
    """Where a door stands."""

    generation: int
    """Rises with every change on the unit, so that an old receipt is known as one."""
    counter: int
    digest: str
    pack_id: str | None
    pack_trouble: str | None


class Receipt(Strict, frozen=True):
    format: Literal[1]
    standing: Standing
    member_ids: list[str]
    removed: list[str]
    log_asked: Mark
    log_after: Mark
    """Where `log` starts from. It differs from `log_asked` if that entry is gone or changed."""
    log: list[Entry]
    log_trouble: str | None
