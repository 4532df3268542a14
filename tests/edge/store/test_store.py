import shutil

import pytest

from facelatch.errors import FacelatchError
from facelatch.store.config import read_config
from facelatch.store.pack import Pack
from office import write_pack


@pytest.mark.parametrize("name", ["hog_face.npy", "face_landmark.tflite", "pack.json"])
def test_a_damaged_pack_does_not_open(pack, tmp_path, name):
    copy = write_pack(pack, tmp_path / "pack")
    (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    with pytest.raises(FacelatchError, match=r"damaged|not a whole pack"):
        Pack.open(copy)


def test_a_manifest_cannot_point_outside_its_pack(pack, tmp_path):
    copy = write_pack(pack, tmp_path / "pack")
    shutil.copy(copy / "hog_face.npy", tmp_path)
    manifest = copy / "pack.json"
    manifest.write_text(manifest.read_text().replace("hog_face", "../hog_face"))
    with pytest.raises(FacelatchError, match=r"damaged|not a whole pack"):
        Pack.open(copy)


def test_a_config_from_notepad_is_read(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'\xef\xbb\xbf[vision]\r\ndetector = "lbp"\r\n[door]\r\nunlock_s = 3\r\n')
    config = read_config(path)
    assert (config.vision.detector, config.door.unlock_s) == ("lbp", 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"[vision]\nskip_liveness = true", "skip_liveness"),
        (b"[door]\nunlock_s = 3600", "unlock_s"),
        (b"[door]\nunlock_s = nan", "unlock_s"),
        (b"[pins]\ngreen = { pin = 17 }", "relay and green"),
        (b"[pins]\nfire = { pin = 6 }", "active"),
        (b'[door]\nopen_periods = "Mon-Fri 9-5"', "open_periods"),
        (b"[door]\nunlock_s = 2,5", "line 2"),
        ("[door]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "config.toml").write_bytes(text)
    with pytest.raises(FacelatchError, match=cause):
        read_config(tmp_path / "config.toml")
