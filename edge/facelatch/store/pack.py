"""A model pack: a folder of model files, and a manifest that says how to use them.

The manifest carries everything that depends on the weights (preprocessing, thresholds), so a
model can change while the code does not.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facelatch.errors import FacelatchError

MANIFEST = "pack.json"

FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*\Z")]
Fraction = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A stored record in which a misspelt key is an error."""


class NetworkSpec(Strict, frozen=True):
    """A network whose input is `pixel * scale + offset`."""

    file: FileName
    channels: Literal["rgb", "bgr"]
    scale: float = 1.0
    offset: float = 0.0


class DetectorSpec(NetworkSpec, frozen=True, kw_only=True):
    min_score: Fraction


class EmbedderSpec(NetworkSpec, frozen=True, kw_only=True):
    size_px: int
    # Where the eyes, the nose tip and the mouth's corners belong in its input.
    five_points: Annotated[list[tuple[float, float]], msgspec.Meta(min_length=5, max_length=5)]


class Matching(Strict, frozen=True):
    """Cosine thresholds for one embedder."""

    threshold: Fraction
    up_to_people: Annotated[int, msgspec.Meta(gt=0)]
    rise_per_tenfold: Fraction
    margin: Fraction
    same_person: Fraction
    same_moment: Fraction


class Contents(Strict, frozen=True):
    """What each file in a pack is for."""

    detector: DetectorSpec
    mesh: NetworkSpec
    eyelids: NetworkSpec
    embedder: EmbedderSpec
    matching: Matching
    lbp_file: FileName
    hog_file: FileName
    depth_file: FileName


class Manifest(Strict, frozen=True):
    format: Literal[1]
    name: str
    embedder_tag: str
    contents: Contents
    sha256: dict[FileName, str]


@dataclass(frozen=True)
class Pack:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Pack":
        """Open a pack, once every file in it has matched its hash."""
        try:
            manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        except (OSError, msgspec.DecodeError) as error:
            raise _damaged(folder, str(error)) from error
        pack = cls(folder, manifest)
        for name in manifest.sha256:
            pack.read(name)
        return pack

    @property
    def contents(self) -> Contents:
        return self.manifest.contents

    def read(self, name: str) -> bytes:
        """Return a file's bytes. Only bytes that match the manifest ever reach a runtime."""
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise _damaged(self.folder, f"{name}: {error.strerror}") from error
        if hashlib.sha256(data).hexdigest() != self.manifest.sha256.get(name):
            raise _damaged(self.folder, f"{name} does not match its hash")
        return data


def _damaged(folder: Path, cause: str) -> FacelatchError:
    return FacelatchError(
        f"The model pack in {folder} is damaged ({cause}). Delete the folder and make it again."
    )
