"""Face Mesh: 468 landmarks, and the few things that the door reads from them.

Left and right are as seen in the picture.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facelatch.frame import Array, Picture
from facelatch.store.pack import Pack
from facelatch.vision import warp
from facelatch.vision.detectors import Box
from facelatch.vision.network import Network

LEFT_EYE = [33, 133]  # corners, from left to right
RIGHT_EYE = [362, 263]
_NOSE_TIP = 4
_MOUTH = [61, 291]
_LEFT_SIDE = [33, 133, 234, 93, 50, 61]
_RIGHT_SIDE = [263, 362, 454, 323, 280, 291]
_BROW = [10, 151, 109, 338]
_CHIN = [152, 175, 148, 377]

_INPUT_PX = 192
_MARGIN = 1.5  # the network expects a quarter of the face's size free on each side
# The network overstates pitch. This is the slope against real depth (docs/liveness.md).
_PITCH_GAIN = 0.75


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Points in the picture's pixels: x right, y down, and z away on the same scale."""

    points: Array

    @cached_property
    def five(self) -> Array:
        """The eyes' centres, the tip of the nose and the corners of the mouth."""
        flat = self.points[:, :2]
        eyes = [flat[LEFT_EYE].mean(axis=0), flat[RIGHT_EYE].mean(axis=0)]
        return np.vstack([eyes, flat[[_NOSE_TIP, *_MOUTH]]])

    @cached_property
    def roll_rad(self) -> float:
        across, down = self.five[1] - self.five[0]
        return math.atan2(down, across)

    @cached_property
    def _upright(self) -> tuple[Array, Array]:
        """The centre and the sides of the tightest rectangle that turns with the face."""
        cos, sin = math.cos(self.roll_rad), math.sin(self.roll_rad)
        level = np.array([[cos, sin], [-sin, cos]])
        upright = level @ self.points[:, :2].T
        low, high = upright.min(axis=1), upright.max(axis=1)
        return level.T @ (low + high) / 2, high - low

    @cached_property
    def box(self) -> Box:
        centre, sides = self._upright
        return Box(centre, float(sides.max()), self.roll_rad)

    @property
    def short_side_px(self) -> float:
        return float(self._upright[1].min())

    @cached_property
    def pose_deg(self) -> tuple[float, float]:
        """Yaw (towards the picture's right) and pitch (up), from the line to the camera."""
        across = (self.points[_RIGHT_SIDE] - self.points[_LEFT_SIDE]).sum(axis=0)
        down = (self.points[_CHIN] - self.points[_BROW]).sum(axis=0)
        x, y, z = np.cross(down, across)  # where the face points
        yaw = math.degrees(math.atan2(x, -z))
        pitch = math.degrees(math.atan2(-y, math.hypot(x, z)))
        return yaw, pitch * _PITCH_GAIN


class Mesh:
    def __init__(self, pack: Pack) -> None:
        self._network = Network(pack, pack.contents.mesh)

    def follow(self, picture: Picture, box: Box) -> Landmarks | None:
        """Find the landmarks of a face that is known to be about there, if it still is."""
        placement = warp.square(box.centre, box.side_px * _MARGIN, box.roll_rad, _INPUT_PX)
        points, face_logit = self._network(warp.cut(picture, placement, _INPUT_PX))
        if face_logit.item() < 0:
            return None
        points = points.reshape(-1, 3)
        z = points[:, 2] * (box.side_px * _MARGIN / _INPUT_PX)
        return Landmarks(np.column_stack([warp.to_picture(placement, points[:, :2]), z]))

    def settle(self, picture: Picture, box: Box) -> Landmarks | None:
        """Find them from a detector's rough box. The second look makes all detectors agree."""
        rough = self.follow(picture, box)
        return rough and self.follow(picture, rough.box)
