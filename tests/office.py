"""A site with Collins in it, one door, and a stick to carry between them."""

import hashlib
import time

import msgspec
from msgspec.structs import replace

from facelatch.maintenance.pairing import pair
from facelatch.maintenance.sync import sync
from facelatch.running.replay import Replay
from facelatch.store.pack import Pack
from facelatch.store.unit import Storage
from facelatch.vision.observer import Networks
from facelatch_tools.lab import samples
from facelatch_tools.site.courier import Courier
from facelatch_tools.site.doors import Doors
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.site import Site

PASSPHRASE = "correct horse"


def variant(pack, files=(), **changes):
    """Another pack, whose hashes are right for whatever is put in it."""
    files = {name: pack.read(name) for name in pack.manifest.sha256} | dict(files)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return Pack(replace(pack.manifest, sha256=hashes, **changes), files.__getitem__)


def with_new_embedder(pack):
    embedder = pack.contents.embedder
    embedder = replace(embedder, five_points=[(x, y + 2) for x, y in embedder.five_points])
    contents = replace(pack.contents, embedder=embedder)
    files = {contents.lbp_file: pack.read(contents.lbp_file) + b"\n"}
    return variant(pack, files, name="new", embedder_tag="new", contents=contents)


def write_pack(pack, folder):
    folder.mkdir()
    (folder / "pack.json").write_bytes(msgspec.json.encode(pack.manifest))
    for name in pack.manifest.sha256:
        (folder / name).write_bytes(pack.read(name))
    return folder


_faces = {}


def _crop_and_embedding(who, pack):
    if who not in _faces:
        portraits = Portraits(pack)
        crop = portraits.crop_to_enrol(getattr(samples, who.lower())())
        _faces[who] = crop, portraits.embed(crop)
    return _faces[who]


class Office:
    def __init__(self, folder, pack, networks, visit):
        self.folder, self.pack, self._networks, self._visit = folder, pack, networks, visit
        self.stick, self.storage = folder / "stick", Storage(folder / "door")
        self.stick.mkdir()
        Site.create(folder / "office", PASSPHRASE)
        self.site = Site(folder / "office", PASSPHRASE)
        self.site.use_pack(pack)
        self.enrol("Collins")
        self.code = self.doors.add("Front", "Europe/Berlin")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.site.vault.close()

    @property
    def doors(self):
        return Doors(self.site)

    @property
    def status(self):
        return self.doors.statuses()[0]

    def enrol(self, who):
        crop, embedding = _crop_and_embedding(who, self.pack)
        self.site.save(who, [crop], [embedding], self.pack.manifest.embedder_tag)

    def write(self, stick=None):
        (stick or self.stick).mkdir(exist_ok=True)
        return Courier(self.site, stick or self.stick).write()

    def read(self):
        return Courier(self.site, self.stick).read()

    def sync(self, stick=None):
        return sync(self.storage, stick or self.stick)

    def deliver(self):
        self.write()
        if self.storage.identity() is None:
            pair(self.storage, self.stick, self.code)
        return self.sync()

    def on_the_door(self):
        unit = self.storage.unit()
        return unit.pack.manifest.name, sorted(unit.roster.names)

    def collins_tries(self, unix_s=None):
        """Return her name, or why she was denied."""
        unit = self.storage.unit()
        same = unit.pack.manifest == self.pack.manifest
        networks = self._networks if same else Networks(unit.pack)
        events = Replay(networks, unit.roster, unit.config, unix_s or time.time()).play(self._visit)
        decision = next(event for event in events if event.name in ("granted", "denied"))
        return decision.person if decision.name == "granted" else decision.reason
