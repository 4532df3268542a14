"""The cheap looks at a frame: is it new, and is anything there?"""

import cv2
import numpy as np

from facelatch.frame import Array, Frame

_NEAR_MM = 1200
_MOVED_LEVELS = 25
_SHARE = 0.02  # a face at the far limit of the gate covers about 0.05 of the picture


def _sparse(pixels: Array, across: int) -> Array:
    step = max(1, pixels.shape[1] // across)
    return pixels[step // 2 :: step, step // 2 :: step].copy()


class Freshness:
    """A working sensor never gives the same frame twice, as its noise differs."""

    def __init__(self) -> None:
        self._color = self._depth = np.empty(0)

    def is_fresh(self, frame: Frame) -> bool:
        same_color = _same(frame.color, self._color)
        # Empty depth always repeats, and is refused under its own name.
        same_depth = _same(frame.depth, self._depth) and frame.depth.any()
        self._color, self._depth = frame.color, frame.depth
        return not (same_color or same_depth)


def _same(now: Array, before: Array) -> bool:
    middle = len(now) // 2  # one row nearly always settles it
    return (
        now.shape == before.shape
        and np.array_equal(now[middle], before[middle])
        and np.array_equal(now, before)
    )


class Presence:
    def __init__(self) -> None:
        self._before = np.empty(0)

    def sense(self, frame: Frame) -> bool:
        """Whether something is near, or has moved. The first frame counts as movement."""
        depth = _sparse(frame.depth, 32)
        near = (depth > 0) & (depth < _NEAR_MM / frame.depth_unit_mm)
        now, before = _sparse(frame.color[..., 1], 32), self._before
        self._before = now
        if now.shape != before.shape or np.count_nonzero(near) > _SHARE * near.size:
            return True
        moved = cv2.absdiff(now, before) > _MOVED_LEVELS
        return bool(np.count_nonzero(moved) > _SHARE * moved.size)
