import json

import cv2
import numpy as np
import pytest

from facelatch.devices.recording import Recording, write_recording
from facelatch.errors import FacelatchError
from facelatch.frame import Frame, Intrinsics


def frames(count=3):
    for number in range(count):
        color = np.full((24, 32, 3), (200, 100, 10 * number), np.uint8)
        depth = np.full((24, 32), 40_000 + number, np.uint16)
        yield Frame(7 + number / 10, color, depth, Intrinsics(60, 61, 16, 12), 0.25)


@pytest.fixture
def folder(tmp_path):
    write_recording(tmp_path / "記録", frames())
    return tmp_path / "記録"


def edit_index(folder, **changes):
    index = folder / "recording.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | changes))


def test_a_recording_reads_back_as_written(folder):
    for read, written in zip(Recording(folder), frames(), strict=True):
        assert read.t == pytest.approx(written.t - 7)
        assert (read.intrinsics, read.depth_unit_mm) == (written.intrinsics, 0.25)
        assert np.array_equal(read.depth, written.depth)
        assert cv2.absdiff(read.color, written.color).max() <= 2


def test_png_colour_and_an_index_saved_by_notepad_are_read(folder):
    (folder / "color/000001.jpg").unlink()
    cv2.imencode(".png", np.zeros((24, 32), np.uint8))[1].tofile(folder / "color/000001.png")
    index = folder / "recording.json"
    index.write_text(index.read_text().replace(",", ",\r\n"), encoding="utf-8-sig")
    assert [frame.color.shape for frame in Recording(folder)] == [(24, 32, 3)] * 3


def replace_depth(folder, pixels):
    cv2.imencode(".png", pixels)[1].tofile(folder / "depth/000001.png")


def truncate(path):
    path.write_bytes(path.read_bytes()[:-30])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "depth/000001.png").unlink(), "depth/000001.png is missing"),
        (lambda f: (f / "color/000002.jpg").unlink(), "color/000002.jpg is missing"),
        (lambda f: truncate(f / "color/000001.jpg"), "not a whole picture"),
        (lambda f: replace_depth(f, np.zeros((12, 16), np.uint16)), "not the size of"),
        (lambda f: replace_depth(f, np.zeros((24, 32), np.uint8)), "not 16-bit"),
        (lambda f: replace_depth(f, np.zeros((5000, 5000), np.uint16)), "megapixels"),
        (lambda f: edit_index(f, times=[0, 0.1]), "more frames"),
        (lambda f: edit_index(f, times=[0, 0.2, 0.1]), "do not increase"),
        (lambda f: edit_index(f, times=[]), "times"),
        (lambda f: edit_index(f, fx=0), "fx"),
        (lambda f: edit_index(f, format=2), "format"),
        (lambda f: truncate(f / "recording.json"), "recording.json"),
        (lambda f: (f / "recording.json").unlink(), "not a recording"),
    ],
)
def test_damage_is_named(folder, damage, cause):
    damage(folder)
    with pytest.raises(FacelatchError, match=cause):
        list(Recording(folder))


def test_nothing_is_overwritten(folder):
    with pytest.raises(FacelatchError, match="already exists"):
        write_recording(folder, frames(1))
    assert len(list(Recording(folder))) == 3


def test_a_failed_write_leaves_nothing(tmp_path):
    def failing():
        yield from frames()
        raise FacelatchError("unplugged")

    with pytest.raises(FacelatchError, match="unplugged"):
        write_recording(tmp_path / "out", failing())
    assert list(tmp_path.iterdir()) == []
