"""Builds a pack from a recipe."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from facelatch.store.pack import MANIFEST, Manifest, Pack
from facelatch_tools.packs.convolutions import read_convolutions
from facelatch_tools.packs.recipe import Recipe, Step, default_recipe
from facelatch_tools.packs.sources import Sources


def default_pack(*, for_testing: bool = False) -> Pack:
    return cached_pack(default_recipe(), Sources.usual(for_testing=for_testing))


def cached_pack(recipe: Recipe, sources: Sources) -> Pack:
    """Return the recipe's pack, building it if this is the first time."""
    folder = sources.cache / "packs" / f"{recipe.name}-{_digest(recipe)}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            built = Path(scratch) / "pack"
            _build(recipe, sources, built)
            if not folder.exists():  # another command may have built it meanwhile
                built.rename(folder)
    return Pack.open(folder)


def _build(recipe: Recipe, sources: Sources, folder: Path) -> None:
    folder.mkdir()
    hashes, origins = {}, {}
    for name, source in recipe.sources.items():
        data = sources.read(recipe, name)
        for step in source.steps:
            data = _STEPS[step](data)
        file = source.becomes or name
        (folder / file).write_bytes(data)
        hashes[file], origins[file] = hashlib.sha256(data).hexdigest(), source.sha256
    embedder = recipe.contents.embedder
    # The same weights with other preprocessing give other embeddings, so the tag covers both.
    tag = f"{recipe.name}-{_digest((origins[embedder.file], embedder))}"
    manifest = Manifest(1, recipe.name, tag, recipe.contents, hashes)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))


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
