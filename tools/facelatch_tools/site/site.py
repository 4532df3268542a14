"""A site: its people, their crops, and the pack that makes templates of those."""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from facelatch.core.access import Rules
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.envelopes import Keys
from facelatch.store.pack import Manifest, Pack
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch_tools.packs.build import default_pack
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.records import Person, Removal, Settings, clean_name, name_key
from facelatch_tools.site.vault import Vault

SITE_FILE = "site.db"


class Site:
    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / SITE_FILE).exists()

    @staticmethod
    def claim(folder: Path) -> Path:
        """Ready a folder for a new site, and return where its file goes."""
        if Site.exists(folder):
            raise FacelatchError(f"{folder} is already a site. Choose another folder.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder / SITE_FILE

    @staticmethod
    def create(folder: Path, passphrase: str) -> None:
        Vault.create(Site.claim(folder), passphrase, {"settings": Settings(Keys.generate())})

    def __init__(self, folder: Path, passphrase: str) -> None:
        self.vault = Vault(folder / SITE_FILE, passphrase)
        self._people: dict[str, Person] = {}
        self._revision: object = None

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.vault.close()

    @property
    def settings(self) -> Settings:
        return self.vault.load("settings", "settings", Settings)

    def configure(self, **changes: Any) -> None:
        with self.vault.transaction():
            self.vault.store("settings", "settings", replace(self.settings, **changes))

    def pack(self) -> Pack:
        manifest = self.settings.pack
        return self.stored_pack(manifest) if manifest else default_pack()

    def stored_pack(self, manifest: Manifest) -> Pack:
        """Read whole, so that it still works once the site is closed."""
        files = {name: self.vault.get("model", sha256) for name, sha256 in manifest.sha256.items()}
        return Pack(manifest, files.__getitem__)

    def use_pack(self, pack: Pack) -> None:
        """The site keeps its pack, so that a backup is whole and an upgrade changes nothing."""
        with self.vault.transaction():
            current = self.settings.pack
            if current == pack.manifest:
                return
            for name, sha256 in pack.manifest.sha256.items():
                self.vault.put("model", sha256, pack.read(name))
            self.configure(pack=pack.manifest, previous_pack=current)
            needed = {h for kept in (pack.manifest, current) if kept for h in kept.sha256.values()}
            for sha256 in set(self.vault.ids("model")) - needed:
                self.vault.erase(sha256)

    def people(self) -> list[Person]:
        return list(self._by_name().values())

    def find(self, name: str) -> Person | None:
        return self._by_name().get(name_key(name))

    def named(self, name: str) -> Person:
        if (person := self.find(name)) is None:
            raise FacelatchError(f"Nobody is enrolled as {name}. See `facelatch people`.")
        return person

    def crops(self, person: Person) -> list[bytes]:
        return self.vault.load("crops", person.id, list[bytes])

    def save(self, name: str, crops: list[bytes], embeddings: Array, embedder_tag: str) -> Person:
        """Add a person, or replace their photos."""
        with self.vault.transaction():
            person = self.find(name) or Person(uuid.uuid4().hex, clean_name(name), 0, {})
            self.vault.store("crops", person.id, crops)
            templates = {embedder_tag: _template(embeddings)}
            return self.update(replace(person, photos=len(crops), templates=templates))

    def update(self, person: Person) -> Person:
        """Call it in the transaction in which the person was read."""
        self.vault.store("person", person.id, person)
        self._by_name()[name_key(person.name)] = person
        return person

    def remove(self, name: str, *, keep_name: bool = False) -> Person:
        with self.vault.transaction():
            person = self.named(name)
            self.vault.erase(person.id)
            removal = Removal(person.id, person.name if keep_name else None)
            self.vault.store("removal", person.id, removal)
            return self._people.pop(name_key(name))

    def template(self, person: Person, portraits: Portraits) -> bytes:
        stored = person.templates.get(portraits.embedder.tag)
        return stored or _template([portraits.embed(crop) for crop in self.crops(person)])

    def roster(self, portraits: Portraits) -> Roster:
        """Everyone, barred by no rule. It stores nothing, so that a replay changes nothing."""
        people = self.people()
        templates = [np.frombuffer(self.template(person, portraits), "<f4") for person in people]
        tag, names = portraits.embedder.tag, [person.name for person in people]
        rules = {p.name: Rules(action=p.rules.action) for p in people if p.rules.action}
        threshold = self.settings.thresholds.get(tag, 0.0)
        return Roster(tag, names, np.array(templates), rules, threshold=threshold)

    def _by_name(self) -> dict[str, Person]:
        if self._revision != (revision := self.vault.revision):
            people = self.vault.every("person", Person)
            self._people, self._revision = {name_key(p.name): p for p in people}, revision
        return self._people


def _template(embeddings: Iterable[Array]) -> bytes:
    return unit(np.sum(list(embeddings), axis=0)).astype("<f4").tobytes()
