"""The liveness measures of Yıldız's thesis, kept as the baseline that ours is compared with.

S. Yıldız, "Secure face recognition with a depth camera", MSc, Bursa Uludağ University, 2021.
"""

from dataclasses import dataclass

import numpy as np

from facelatch.frame import Frame
from facelatch.vision.mesh import Landmarks

# The thesis gives no unit. Millimetres a pixel is our reading.
LIVE_MEDIAN = 0.3


@dataclass(frozen=True)
class Gradients:
    magnitude_mean: float
    magnitude_median: float
    magnitude_std: float
    angle_mean: float
    angle_median: float
    angle_std: float

    @property
    def live(self) -> bool:
        return self.magnitude_median > LIVE_MEDIAN


def gradients(frame: Frame, face: Landmarks) -> Gradients | None:
    """Statistics of the depth's slope in the face's box, or None if it has no depth."""
    low, high = (bound(face.points[:, :2], axis=0) for bound in (np.min, np.max))
    (left, top), (right, bottom) = np.maximum([low, high], 0).astype(int)
    depth = frame.depth[top:bottom, left:right]
    if min(depth.shape) < 2:
        return None
    down, across = np.gradient(np.where(depth, depth * frame.depth_unit_mm, np.nan))
    known = np.isfinite(down + across)
    if not known.any():
        return None
    down, across = down[known], across[known]
    slopes = np.hypot(across, down), np.degrees(np.arctan2(down, across)) % 360
    return Gradients(*(float(of(s)) for s in slopes for of in (np.mean, np.median, np.std)))
