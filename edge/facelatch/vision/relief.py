"""The depth under a face, as a small map in millimetres.

The map's grid is pinned to the eyes and the mouth, so a cell means the same part of the face at
any distance, roll or camera resolution. The best smooth bowl (a quadric) is taken out and kept
as three curvatures. What remains is the relief: nose, eye sockets, cheeks and chin. A bent or
domed sheet has curvature too, but no such relief.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.frame import Array, Frame

# Positions are those of an average face: millimetres right of and below the point between the eyes.
_CELL_MM = 5.0
_EYE_X_MM = 31.5
_MOUTH_Y_MM = 68.0
X, Y = np.meshgrid(np.arange(-57.5, 60, _CELL_MM), np.arange(-42.5, 105, _CELL_MM))
FACE = np.abs(X / 59) ** 2.6 + np.abs((Y - 24) / 80) ** 2.6 < 1

_SAMPLES = 3  # a cell is the mean of this many samples, squared
_FACE_SAMPLES = FACE.repeat(_SAMPLES, axis=0).repeat(_SAMPLES, axis=1)
_REACH_MM = 80.0  # what lies further than this from the middle of the face is not the face
BOWL = np.stack([X**0, X / 50, Y / 50, (X / 50) ** 2, X * Y / 50**2, (Y / 50) ** 2], axis=-1)


def oval(x_mm: float, y_mm: float, half_width_mm: float, half_height_mm: float) -> Array:
    """The cells in an ellipse and in its mirror image."""
    inside: Array = np.hypot((np.abs(X) - x_mm) / half_width_mm, (Y - y_mm) / half_height_mm) < 1
    return inside


EYES = oval(_EYE_X_MM, 0, 20, 13)
NOSE = oval(0, 24, 22, 31)
MOUTH = oval(0, _MOUTH_Y_MM, 30, 14)
CHEEKS = oval(38, 36, 17, 22) & FACE & ~NOSE


@dataclass(frozen=True, eq=False)
class Relief:
    depth_mm: Array
    """The distance to each cell. Holes are smoothed over, so that they never look like shape."""
    seen: Array
    """Which cells of the face had depth."""
    distance_mm: float
    eye_gap_mm: float


def sample_relief(frame: Frame, five_points: Array) -> Relief | None:
    """Return the face's relief, or None where most of the face has no depth."""
    samples = _sample(frame, five_points)
    valid = (samples > 0) & _FACE_SAMPLES
    some = np.sort(samples[::_SAMPLES, ::_SAMPLES][valid[::_SAMPLES, ::_SAMPLES]])
    if not some.size:
        return None
    distance_mm = float(some[some.size // 2])
    valid &= np.abs(samples - distance_mm) < _REACH_MM
    share = _cell_means(valid.astype(np.float32))
    seen = share > 0.5
    if seen.sum() < FACE.sum() / 2:
        return None
    depth_mm = _cell_means(samples * valid) / np.maximum(share, 0.5)
    relief_mm = without_bowl(depth_mm, seen)
    depth_mm = depth_mm - relief_mm + _smooth_over(relief_mm, seen)
    return Relief(depth_mm, seen, distance_mm, _eye_gap_mm(frame, five_points, depth_mm))


def without_bowl(depth_mm: Array, cells: Array) -> Array:
    """What is left of a map once the bowl that best fits some of its cells is taken out."""
    terms = BOWL[cells]
    left: Array = depth_mm - BOWL @ np.linalg.solve(terms.T @ terms, terms.T @ depth_mm[cells])
    return left


def _sample(frame: Frame, five_points: Array) -> Array:
    left, right, _, *mouth = five_points
    origin = (left + right) / 2
    axes = np.column_stack(
        [(right - origin) / _EYE_X_MM, (np.mean(mouth, axis=0) - origin) / _MOUTH_Y_MM]
    )
    step_mm = _CELL_MM / _SAMPLES
    first_mm = np.array([X[0, 0], Y[0, 0]]) - step_mm * (_SAMPLES - 1) / 2
    # The nearest pixel, as blending a hole's zero with its neighbours would invent a slope.
    samples = cv2.warpAffine(
        frame.depth,
        np.column_stack([axes * step_mm, origin + axes @ first_mm]),
        (X.shape[1] * _SAMPLES, X.shape[0] * _SAMPLES),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
    millimetres: Array = np.multiply(samples, frame.depth_unit_mm, dtype=np.float32)
    return millimetres


def _cell_means(samples: Array) -> Array:
    return cv2.resize(samples, X.shape[::-1], interpolation=cv2.INTER_AREA)


def _smooth_over(values: Array, seen: Array) -> Array:
    """Give unseen cells the mean of the seen ones near them, or zero where there are none."""
    known = np.dstack([values * seen, seen]).astype(np.float32)
    near = cv2.GaussianBlur(known, (9, 9), 1.2)
    return np.where(seen, values, near[..., 0] / (near[..., 1] + 0.003))


def _eye_gap_mm(frame: Frame, five_points: Array, depth_mm: Array) -> float:
    camera = frame.intrinsics
    rays = (five_points[:2] - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    z_mm = np.array([depth_mm[EYES & side].mean() for side in (X < 0, X > 0)])
    left, right = np.column_stack([rays * z_mm[:, np.newaxis], z_mm])
    return float(np.linalg.norm(right - left))
