"""Builds a pack from a recipe."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.pack import MANIFEST, Manifest, Pack
from facelatch.vision.selftest import responses
from facelatch_tools.packs.recipe import Recipe, default_recipe
from facelatch_tools.packs.sources import Sources


def default_pack(*, for_testing: bool = False) -> Pack:
    return cached_pack(default_recipe(), Sources.usual(for_testing=for_testing))


def cached_pack(recipe: Recipe, sources: Sources) -> Pack:
    """Return the recipe's pack, building it if this is the first time."""
    folder = cached_folder(recipe, sources)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "lock"):
        if folder.exists():
            try:
                return Pack.open(folder)
            except FacelatchError:
                shutil.rmtree(folder)  # only a cache
        return build_pack(recipe, sources, folder)


def cached_folder(recipe: Recipe, sources: Sources) -> Path:
    return sources.cache / "packs" / f"{recipe.name}-{_digest(recipe)}"


def build_pack(recipe: Recipe, sources: Sources, folder: Path) -> Pack:
    from facelatch_tools.packs.steps import STEPS  # slow to import, and seldom needed

    if folder.exists():
        raise FacelatchError(f"{folder} already exists. Choose a new folder.")
    files: dict[str, bytes] = {}
    origins: dict[str, str] = {}
    for name, source in recipe.sources.items():
        data = sources.read(recipe, name)
        for step in source.steps:
            data = STEPS[step](data)
        made = {file: STEPS[step](data) for file, step in (source.becomes or {}).items()}
        files |= made or {name: data}
        origins |= dict.fromkeys(made or [name], source.sha256)
    embedder = recipe.contents.embedder
    origin = origins.get(embedder.file)
    if any(origins.get(variant) != origin for variant in embedder.variants):
        raise FacelatchError("The embedder's variants must all be made from its own source file.")
    # The same weights with other preprocessing give other embeddings, so the tag covers both.
    tag = _digest((origin, replace(embedder, file="", variants=())))
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = Manifest(1, recipe.name, tag, recipe.contents, hashes, {})
    for variant in Pack(manifest, files.__getitem__).every_variant():
        manifest = replace(manifest, self_test=manifest.self_test | responses(variant))
    files[MANIFEST] = msgspec.json.encode(manifest)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch) / "pack").mkdir()
        for name, data in files.items():
            (draft / name).write_bytes(data)
        draft.rename(folder)
    return Pack.open(folder)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]
