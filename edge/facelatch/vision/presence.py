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
    """It reads about 800 samples of a frame."""

    def __init__(self) -> None:
        self._before, self._changed_t = np.empty(0), 0.0
        self.still_s = 0.0
        """How long the picture has not changed. A porch wall is near, but stays still."""

    def sense(self, frame: Frame) -> bool:
        """Whether something is near, or has moved. The first frame counts as movement."""
        now = _sparse(frame.color[..., 1], 32)
        if now.shape != self._before.shape or _many(cv2.absdiff(now, self._before) > _MOVED_LEVELS):
            self._before, self._changed_t, self.still_s = now, frame.t, 0.0
            return True
        self.still_s, depth = frame.t - self._changed_t, _sparse(frame.depth, 32)
        return _many((depth > 0) & (depth < _NEAR_MM / frame.depth_unit_mm))


def _many(samples: Array) -> bool:
    return bool(np.count_nonzero(samples) > _SHARE * samples.size)
