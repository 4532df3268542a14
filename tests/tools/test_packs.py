import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import onnx
import pytest
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.vision.embedder import unit
from facelatch_tools import samples
from facelatch_tools.packs.build import cached_pack
from facelatch_tools.packs.recipe import Source, default_recipe
from facelatch_tools.packs.sources import Sources


@pytest.fixture
def maker(tmp_path):
    """A local stand-in for a maker's site, and a recipe whose one file comes from it."""
    (served := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as site:
        threading.Thread(target=site.serve_forever).start()
        url = f"http://127.0.0.1:{site.server_port}/model.onnx"
        sha256 = hashlib.sha256(b"weights").hexdigest()
        source = Source("", "", sha256, url=url, test_archive="verifyface")
        yield served / "model.onnx", replace(default_recipe(), sources={"model.onnx": source})
        site.shutdown()


def test_a_download_is_checked_and_then_cached(maker, tmp_path):
    served, recipe = maker
    served.write_bytes(b"weights")
    assert Sources(tmp_path / "cache").read(recipe, "model.onnx") == b"weights"
    served.unlink()
    assert Sources(tmp_path / "cache").read(recipe, "model.onnx") == b"weights"


@pytest.mark.parametrize("content", [b"tampered", None])
def test_a_real_site_takes_no_wrong_file_and_no_third_partys_copy(maker, tmp_path, content):
    served, recipe = maker
    if content:
        served.write_bytes(content)
    with pytest.raises(FacelatchError, match=r"Save http.*FACELATCH_MODELS"):
        Sources(tmp_path / "cache").read(recipe, "model.onnx")
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_wrong_file_in_the_users_folder_is_named(maker, tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"tampered")
    with pytest.raises(FacelatchError, match=r"model\.onnx is not the pinned file"):
        Sources(tmp_path / "cache", tmp_path).read(maker[1], "model.onnx")


def test_test_copies_have_a_cache_of_their_own():
    assert Sources.usual().cache != Sources.usual(for_testing=True).cache


def test_the_tag_follows_the_embedder_and_nothing_else(pack, model_files, tmp_path):
    recipe, sources = default_recipe(), Sources(tmp_path, model_files)

    def tag(**changes):
        changed = replace(recipe, contents=replace(recipe.contents, **changes))
        return cached_pack(changed, sources).manifest.embedder_tag

    contents = recipe.contents
    assert tag(detector=replace(contents.detector, min_score=0.7)) == pack.manifest.embedder_tag
    assert tag(embedder=replace(contents.embedder, channels="bgr")) != pack.manifest.embedder_tag


def test_the_8_bit_embedder_agrees_with_the_makers_file(networks, model_files, visit, studio):
    import onnxruntime  # only once its telemetry is off

    model = onnx.load(model_files / "face_recognition_sface_2021dec_int8bq.onnx")
    del model.graph.input[1:]  # it lists its weights as inputs, which ONNX Runtime refuses
    original = onnxruntime.InferenceSession(model.SerializeToString())
    for picture in samples.collins(), samples.hopper(), visit[0].color // 3:
        aligned = networks.embedder.align(picture, studio.portraits.main_face(picture).five)
        pixels = aligned[np.newaxis, :, :, ::-1].transpose(0, 3, 1, 2).astype(np.float32)
        expected = unit(original.run(None, {"data": pixels})[0][0])
        assert networks.embedder.embed(aligned) @ expected > 0.998
