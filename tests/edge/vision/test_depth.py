from dataclasses import replace

import cv2
import numpy as np
import pytest

from facelatch.core.face.depth import depth_fault
from facelatch.frame import Intrinsics
from facelatch.vision import relief, shape


@pytest.fixture
def frame(visit):
    return visit[0]


@pytest.fixture
def five(animator, frame):
    return animator.portraits.main_face(frame.color).five


def test_a_head_is_measured_in_millimetres(networks, frame, five):
    measured = networks.shape.measure(frame, five)
    assert measured.distance_mm == pytest.approx(
        frame.depth[tuple(five[2, ::-1].astype(int))] + 20, abs=15
    )
    assert measured.eye_gap_mm == pytest.approx(
        np.linalg.norm(five[1] - five[0]) * measured.distance_mm / frame.intrinsics.fx, rel=0.03
    )
    assert depth_fault([measured]) is None


@pytest.mark.parametrize("zoom", [0.4, 2])
def test_resolution_and_depth_unit_do_not_matter(networks, frame, five, zoom):
    depth = cv2.resize(frame.depth, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST_EXACT)
    camera = Intrinsics(*(value * zoom for value in vars(frame.intrinsics).values()))
    other = replace(frame, depth=depth * 10, depth_unit_mm=0.1, intrinsics=camera)
    before = networks.shape.measure(frame, five)
    after = networks.shape.measure(other, (five + 0.5) * zoom - 0.5)
    assert after.eye_gap_mm == pytest.approx(before.eye_gap_mm, abs=1)
    assert after.scores == pytest.approx(before.scores, abs=2)


def test_holes_in_a_sheet_are_not_relief(frame, five):
    depth = np.full_like(frame.depth, 500)
    for x, y in five[:2].astype(int):
        depth[y - 14 : y + 14, x - 22 : x + 22] = 0
    found = relief.sample_relief(replace(frame, depth=depth), five)
    assert not found.seen[relief.EYES].all()
    assert np.abs(found.depth_mm[relief.FACE] - 500).max() < 0.01


def test_a_face_with_no_depth_at_the_nose_has_too_little(networks, frame, five):
    depth, (x, y) = frame.depth.copy(), five[2].astype(int)
    depth[y - 45 : y + 20, x - 25 : x + 25] = 0
    assert depth_fault([networks.shape.measure(replace(frame, depth=depth), five)]) == "no_depth"


def test_a_real_nose_eyes_and_mouth_cannot_vouch_for_paper_cheeks(networks, frame, five):
    real = relief.sample_relief(frame, five).depth_mm
    paper = real - relief.without_bowl(real, relief.FACE)
    mask = np.where(shape.REGIONS["skin"], paper, real)
    skin = networks.shape.scores(np.array([real, paper, mask]))["skin"]
    assert skin[0] > 0 > skin[1]
    assert skin[2] == pytest.approx(skin[1], abs=0.01)
