"""A site: its people, their crops, and the templates made from those."""

import unicodedata
import uuid
from pathlib import Path

import msgspec
import numpy as np

from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.vault import Vault

SITE_FILE = "site.db"
MIN_PASSPHRASE = 8
MAX_NAME = 200


class Person(msgspec.Struct, frozen=True):
    id: str
    name: str
    photos: int
    embedder_tag: str
    template: bytes

    @property
    def vector(self) -> Array:
        return np.frombuffer(self.template, "<f4")


def clean_name(name: str) -> str:
    """macOS keeps a folder name's accents apart from their letters; a keyboard joins them."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise FacelatchError(
            f"A name is 1 to {MAX_NAME} characters of UTF-8 text, with no control codes. Retype it."
        )
    return name


def _key(name: str) -> str:
    return clean_name(name).casefold()


class Site:
    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / SITE_FILE).exists()

    @staticmethod
    def create(folder: Path, passphrase: str) -> None:
        if len(passphrase) < MIN_PASSPHRASE:
            raise FacelatchError(
                f"The passphrase is under {MIN_PASSPHRASE} characters. Use several random words."
            )
        if Site.exists(folder):
            raise FacelatchError(f"{folder} is already a site. Choose another folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        Vault.create(folder / SITE_FILE, passphrase)

    def __init__(self, folder: Path, passphrase: str) -> None:
        self.vault = Vault(folder / SITE_FILE, passphrase)
        self._people: dict[str, Person] = {}
        self._revision: int | None = None

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.vault.close()

    def people(self) -> list[Person]:
        return list(self._by_name().values())

    def find(self, name: str) -> Person | None:
        """Case and spacing do not tell two names apart."""
        return self._by_name().get(_key(name))

    def crops(self, person: Person) -> list[bytes]:
        return msgspec.msgpack.decode(self.vault.get("crops", person.id), type=list[bytes])

    def save(self, name: str, crops: list[bytes], embeddings: Array, embedder_tag: str) -> Person:
        """Add a person, or replace their photos. Call it within a transaction."""
        known = self.find(name)
        person = Person(
            known.id if known else uuid.uuid4().hex,
            known.name if known else clean_name(name),
            len(crops),
            embedder_tag,
            unit(embeddings.sum(axis=0)).astype("<f4").tobytes(),
        )
        self.vault.put("crops", person.id, msgspec.msgpack.encode(crops))
        self.vault.put("person", person.id, msgspec.msgpack.encode(person))
        self._people[_key(name)] = person
        return person

    def remove(self, name: str) -> Person:
        with self.vault.transaction():
            person = self.find(name)
            if person is None:
                raise FacelatchError(f"Nobody is enrolled as {name}. See `facelatch people`.")
            self.vault.erase(person.id)
        return self._people.pop(_key(name))

    def roster(self, portraits: Portraits) -> Roster:
        """Everyone's template for this embedder, made afresh from their crops where need be.

        It stores nothing, so that a replay changes nothing.
        """
        tag = portraits.embedder.tag
        people = self.people()
        templates = [
            person.vector
            if person.embedder_tag == tag
            else unit(np.sum([portraits.embed(crop) for crop in self.crops(person)], axis=0))
            for person in people
        ]
        return Roster(tag, [person.name for person in people], np.array(templates, np.float32))

    def _by_name(self) -> dict[str, Person]:
        if self._revision != (revision := self.vault.revision):
            records = (self.vault.get("person", id_) for id_ in self.vault.ids("person"))
            people = (msgspec.msgpack.decode(record, type=Person) for record in records)
            self._people, self._revision = {_key(p.name): p for p in people}, revision
        return self._people
