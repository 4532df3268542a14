import time
from dataclasses import replace
from functools import partial
from itertools import count

import cv2
import numpy as np
import pytest

from facelatch.vision.detectors import Hog
from facelatch.vision.shape import ShapeModel
from facelatch_tools.lab import samples
from facelatch_tools.lab.bench.attempts import dropping
from facelatch_tools.lab.methods.gradients import gradients
from facelatch_tools.lab.simulator.heads import sculpted_head
from facelatch_tools.lab.tables import Rate
from facelatch_tools.lab.training import hog
from facelatch_tools.lab.training.depth import train_depth
from facelatch_tools.lab.training.depth_samples import reliefs


def test_confidence_bounds_match_the_closed_form():
    assert Rate(0, 200).upper_bound == pytest.approx(1 - 0.05 ** (1 / 200))
    assert Rate(3, 3).upper_bound == 1


@pytest.mark.parametrize(("slope", "live"), [(0, False), (1, True)])
def test_the_thesis_test_lets_in_a_tilted_sheet(slope, live, visit, animator):
    depth = np.tile(300 + slope * np.arange(640, dtype=np.uint16), (480, 1))
    found = gradients(replace(visit[0], depth=depth), animator.portraits.main_face(visit[0].color))
    assert (found.magnitude_median, found.angle_mean, found.live) == (slope, 0, live)


def test_the_speed_benchmark_needs_no_peers_and_no_recording(facelatch):
    rows = facelatch("bench", "speed", "--json").rows
    runs = {row["stage"]: row["runs"] for row in rows if "stage" in row}
    assert runs["detect"] == runs["match"] == 1
    assert runs["depth"] < runs["whole frame"] / 2
    assert [row["peak_mb"] < 250 for row in rows if "peak_mb" in row] == [True, True]


def test_a_slow_reader_gets_the_newest_frame_whenever_it_is_ready(visit, monkeypatch):
    monkeypatch.setattr(time, "thread_time", partial(next, count(step=0.011)))
    frames = (replace(visit[0], t=number / 30) for number in range(11))
    assert [round(frame.t * 30) for frame in dropping(frames, 10)] == [0, 3, 6, 9, 10]


def test_the_simulators_noise_is_like_a_real_d435s(facelatch, data):
    pytest.importorskip("pyrealsense2", exc_type=ImportError)
    bag = data / "d435/single_depth_color_640x480.bag"
    real, simulated = facelatch("bench", "noise", bag, "--json").rows
    for measure in "subpixel_rms", "correlation_5_px_apart":
        medians = [float(row[measure].split()[0]) for row in (real, simulated)]
        assert medians[1] == pytest.approx(medians[0], rel=0.25)


def test_a_freshly_trained_hog_finds_the_face_in_a_scene(animator, monkeypatch):
    monkeypatch.setattr(hog, "_FACE_SAMPLES", 600)
    monkeypatch.setattr(hog, "_OTHER_SAMPLES", 1500)
    monkeypatch.setattr(hog, "_MINING_ROUNDS", 1)
    detect = Hog(hog.train_hog([samples.collins()], animator.portraits), 384)
    picture = cv2.flip(samples.collins(), 1)[:400, 100:]
    face = animator.portraits.main_face(picture).box
    assert np.linalg.norm(detect(picture)[0].centre - face.centre) < 20


def test_freshly_trained_depth_networks_tell_heads_from_domes():
    def maps(count, seed):
        return {kind: reliefs(kind, count, [sculpted_head], [seed]) for kind in ("live", "domed")}

    model = ShapeModel(train_depth(maps(400, seed=0), ensemble=1))
    live, domed = (model.scores(unseen)["skin"] for unseen in maps(40, seed=1).values())
    assert (live > 0).mean() > 0.85 > 0.15 > (domed > 0).mean()


def test_the_growth_benchmarks_do_the_work_that_they_time(facelatch, photos, tmp_path):
    (row,) = facelatch("bench", "logs", "--entries", 4000, "--json").rows
    assert 950 < row["in_that_day"] < 1050
    (tmp_path / "root/Hopper").mkdir(parents=True)
    (tmp_path / "root/Hopper/1.jpg").symlink_to(photos / "hopper.jpg")
    assert facelatch("bench", "imports", "root", "--people", 5, "--json").rows[0]["imported"] == 1
