"""A recipe: which files make a pack, where each comes from, and how the door is to use it."""

from importlib import resources
from typing import Literal

from facelatch.store.config import read_toml
from facelatch.store.pack import Contents, FileName, Strict

Step = Literal[
    "to-int8-onnx",
    "to-int8-litert",
    "to-float-onnx",
    "first-output-only",
    "free-picture-size",
    "unblock-single-scales",
    "mend-cascade-tag",
]


class Archive(Strict, frozen=True):
    """A wheel that is read as a zip file, and never installed."""

    requirement: str
    sha256: str


class Source(Strict, frozen=True):
    """One pinned file. It comes from an installed `package`, an `archive` or a `url`."""

    credit: str
    licence: str
    sha256: str
    package: str | None = None
    archive: str | None = None
    url: str | None = None
    test_archive: str | None = None
    steps: tuple[Step, ...] = ()
    becomes: dict[FileName, Step] | None = None
    """The files that stand in for it in the pack, and the last step that makes each."""


class Recipe(Strict, frozen=True):
    name: FileName
    archives: dict[str, Archive]
    sources: dict[FileName, Source]
    contents: Contents


def default_recipe() -> Recipe:
    with resources.as_file(resources.files("facelatch_models") / "default.toml") as path:
        return read_toml(path, Recipe, "docs/models.md")
