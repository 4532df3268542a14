"""What a camera or a recording hands to vision."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]
"""Rows by columns of 8-bit BGR, unless its name says grey."""

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Intrinsics:
    """The colour camera's pinhole model, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Parallax:
    """Takes a colour pixel (x, y, 1) at a known distance to a depth pixel, up to scale."""

    at_infinity: Array
    shift_px_mm: Array

    def at(self, distance_mm: float) -> Array:
        homography: Array = self.at_infinity.copy()
        homography[:, 2] += self.shift_px_mm / distance_mm
        return homography


@dataclass(frozen=True, eq=False)
class Frame:
    """A colour picture, and 16-bit depth in which 0 means no data."""

    t: float
    color: Picture
    depth: Array
    intrinsics: Intrinsics
    depth_unit_mm: float = 1.0
    parallax: Parallax | None = None
    """None if the depth is aligned to the colour. Only a running door's own camera leaves it."""
