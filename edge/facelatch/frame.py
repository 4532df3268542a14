"""What a camera or a recording hands to vision."""

from dataclasses import dataclass
from typing import Any, TypeAlias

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


@dataclass(frozen=True, eq=False)
class Frame:
    """A colour picture, and 16-bit depth aligned to it in which 0 means no data."""

    t: float
    color: Picture
    depth: Array
    intrinsics: Intrinsics
    depth_unit_mm: float = 1.0
