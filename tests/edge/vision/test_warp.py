import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from facelatch.vision import warp

NOISE = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)


@settings(max_examples=300)
@given(st.floats(-200, 520), st.floats(-200, 440), st.floats(20, 400), st.floats(-3.2, 3.2))
def test_a_patch_that_is_cut_later_is_the_same_though_the_picture_is_gone(x, y, side_px, roll_rad):
    picture, placement = NOISE.copy(), warp.square(np.array([x, y]), side_px, roll_rad, 48)
    at_once, later = warp.cut(picture, placement, 48), warp.cut_later(picture, placement, 48)
    picture[:] = 0
    # OpenCV places each sample to 1/32 of a pixel, and may round either way.
    assert cv2.absdiff(later(), at_once).max() <= 16
