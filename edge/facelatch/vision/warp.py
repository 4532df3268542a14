"""Cuts turned and scaled patches out of a picture.

A placement is a 2x3 matrix that takes a patch's pixels to the picture's.
"""

import math

import cv2
import numpy as np

from facelatch.frame import Array, Picture


def square(centre: Array, side_px: float, roll_rad: float, size_px: int) -> Array:
    """Place a patch of `size_px` over a turned square of the picture."""
    cos, sin = math.cos(roll_rad), math.sin(roll_rad)
    turn = np.array([[cos, -sin], [sin, cos]]) * (side_px / size_px)
    return np.column_stack([turn, centre - turn.sum(axis=1) * size_px / 2])


def similarity(in_patch: Array, in_picture: Array) -> Array:
    """The least-squares shift, turn and scale between two sets of points."""
    source, target = in_patch @ (1, 1j), in_picture @ (1, 1j)
    centred = source - source.mean()
    turn = np.vdot(centred, target) / np.vdot(centred, centred)
    shift = target.mean() - turn * source.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def to_picture(placement: Array, points: Array) -> Array:
    moved: Array = points @ placement[:, :2].T + placement[:, 2]
    return moved


def cut(picture: Picture, placement: Array, size_px: int) -> Picture:
    """Cut out a patch. One that shrinks the picture is cut larger and averaged, to not alias."""
    over = max(1, min(8, int(math.hypot(*placement[:, 0]))))
    fine = placement[:, :2] / over
    patch = cv2.warpAffine(
        picture,
        np.column_stack([fine, placement[:, 2] - fine.sum(axis=1) * (over - 1) / 2]),
        (size_px * over, size_px * over),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    if over == 1:
        return patch
    return cv2.resize(patch, (size_px, size_px), interpolation=cv2.INTER_AREA)


def shrink(picture: Picture, longest_px: int) -> tuple[Picture, float]:
    """Fit a picture within `longest_px`, and say by what factor it shrank."""
    factor = max(picture.shape[:2]) / longest_px
    if factor <= 1:
        return picture, 1.0
    height, width = (max(1, round(side / factor)) for side in picture.shape[:2])
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), factor
