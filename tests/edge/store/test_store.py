import shutil

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.store.config import read_config
from facelatch.store.pack import Pack
from facelatch.store.roster import Roster


@pytest.mark.parametrize("name", ["hog_face.npy", "face_landmark.tflite", "pack.json"])
def test_a_damaged_pack_does_not_open(pack, tmp_path, name):
    copy = shutil.copytree(pack.folder, tmp_path / "pack")
    (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    with pytest.raises(FacelatchError, match="damaged"):
        Pack.open(copy)


def test_a_manifest_cannot_point_outside_its_pack(pack, tmp_path):
    copy = shutil.copytree(pack.folder, tmp_path / "pack")
    shutil.copy(copy / "hog_face.npy", tmp_path)
    manifest = copy / "pack.json"
    manifest.write_text(manifest.read_text().replace("hog_face", "../hog_face"))
    with pytest.raises(FacelatchError, match="damaged"):
        Pack.open(copy)


@pytest.mark.parametrize("people", [0, 3])
def test_a_roster_reads_back(people):
    roster = Roster("tag", ["李", "Zoë", "Ali"][:people], np.eye(people, 4))
    read = Roster.decode(roster.encode())
    assert (read.embedder_tag, read.names) == ("tag", roster.names)
    assert read.templates.tolist() == roster.templates.tolist()


@pytest.mark.parametrize("template", [[9, 9], [np.nan, 0]])
def test_a_template_that_would_match_everyone_is_damage(template):
    with pytest.raises(FacelatchError, match="damaged"):
        Roster.decode(Roster("tag", ["a"], np.array([template])).encode())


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
        (b"[door]\nrelay_pin = 4", "relay_pin"),
        (b"[door]\nunlock_s = 2,5", "line 2"),
        ("[door]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "config.toml").write_bytes(text)
    with pytest.raises(FacelatchError, match=cause):
        read_config(tmp_path / "config.toml")
