"""Builds a pack from a recipe."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.pack import MANIFEST, Manifest, Pack
from facelatch.vision.selftest import responses
from facelatch_tools.packs.convolutions import read_convolutions
from facelatch_tools.packs.recipe import Recipe, Step, default_recipe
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
    if folder.exists():
        raise FacelatchError(f"{folder} already exists. Choose a new folder.")
    files, origins = {}, {}
    for name, source in recipe.sources.items():
        data = sources.read(recipe, name)
        for step in source.steps:
            data = _STEPS[step](data)
        files[source.becomes or name], origins[source.becomes or name] = data, source.sha256
    embedder = recipe.contents.embedder
    # The same weights with other preprocessing give other embeddings, so the tag covers both.
    tag = _digest((origins.get(embedder.file), embedder))
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = Manifest(1, recipe.name, tag, recipe.contents, hashes, {})
    manifest = replace(manifest, self_test=responses(Pack(manifest, files.__getitem__)))
    files[MANIFEST] = msgspec.json.encode(manifest)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch) / "pack").mkdir()
        for name, data in files.items():
            (draft / name).write_bytes(data)
        draft.rename(folder)
    return Pack.open(folder)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def _to_litert(data: bytes) -> bytes:
    """SFace's file stores 8-bit weights but computes in floats, which is several times slower."""
    from facelatch_tools.packs.litert import write_litert

    return write_litert(*read_convolutions(data))


def _free_picture_size(data: bytes) -> bytes:
    """YuNet is all convolutions, but its file fixes the input at 640 by 640."""
    import onnx

    model = onnx.load_from_string(data)
    _, _, height, width = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"{output.name}_cells"
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())


def _unblock_single_scales(data: bytes) -> bytes:
    """ONNX Runtime refuses a block size on a tensor so small that it has only one scale."""
    import onnx

    model = onnx.load_from_string(data)
    single = {tensor.name for tensor in model.graph.initializer if list(tensor.dims) == [1]}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[1] in single:
            del node.attribute[:]
    return bytes(model.SerializeToString())


def _mend_cascade_tag(data: bytes) -> bytes:
    """scikit-image's copy has a misspelt tag that OpenCV needs."""
    return data.replace(b"featuhreParams", b"featureParams")


_STEPS: dict[Step, Callable[[bytes], bytes]] = {
    "to-litert": _to_litert,
    "free-picture-size": _free_picture_size,
    "unblock-single-scales": _unblock_single_scales,
    "mend-cascade-tag": _mend_cascade_tag,
}
