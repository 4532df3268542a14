"""What a site stores."""

import unicodedata
from datetime import date

import msgspec

from facelatch.core.access import Rules
from facelatch.errors import FacelatchError
from facelatch.store.audit import Entry, Mark
from facelatch.store.envelopes import Keys, PublicKeys
from facelatch.store.messages import Standing
from facelatch.store.pack import Manifest

MAX_NAME = 200


class Settings(msgspec.Struct, frozen=True):
    keys: Keys
    holidays: frozenset[date] = frozenset()
    pack: Manifest | None = None
    """None until the site first needs one, and takes the default."""
    previous_pack: Manifest | None = None
    thresholds: dict[str, float] = {}
    """Raised by `calibrate`, by embedder tag."""


class Person(msgspec.Struct, frozen=True):
    id: str
    name: str
    photos: int
    templates: dict[str, bytes]
    """By embedder tag. A missing one is made again from the crops."""
    rules: Rules = Rules()
    doors: frozenset[str] | None = None
    """The keys of their doors' names. None is every door, present or future."""
    consent: str | None = None


class Removal(msgspec.Struct, frozen=True):
    id: str
    name: str | None
    """Kept only while some door may still let them in."""


class Door(msgspec.Struct, frozen=True):
    name: str
    timezone: str
    first: PublicKeys
    invitation: bytes
    own: PublicKeys | None = None
    """The unit's own keys, from its first receipt."""
    counter: int = 0
    may_hold: frozenset[str] = frozenset()
    """Everyone who is on the door, or on a stick that it might yet be given."""
    standing: Standing | None = None
    standing_is_stale: bool = False
    """The site has been restored since, so the door may know of removals that it does not."""
    log_head: Mark = Mark()
    log_trouble: str | None = None

    @property
    def id(self) -> str:
        return self.first.id


class LogPart(msgspec.Struct, frozen=True):
    door: str
    first_number: int
    entries: list[Entry]


def clean_name(name: str) -> str:
    """macOS keeps a folder name's accents apart from their letters; a keyboard joins them."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise FacelatchError(
            f"A name is 1 to {MAX_NAME} characters of UTF-8 text, with no control codes. Retype it."
        )
    return name


def name_key(name: str) -> str:
    """Case and spacing do not tell two names apart."""
    return clean_name(name).casefold()
