"""How open each eye is, from MediaPipe's eyelid network."""

import numpy as np

from facelatch.frame import Picture
from facelatch.store.pack import Pack
from facelatch.vision import warp
from facelatch.vision.mesh import LEFT_EYE, RIGHT_EYE, Landmarks
from facelatch.vision.network import Network

_INPUT_PX = 64
_MARGIN = 2.3  # the input's side over the eye's width, as the network was trained
_LOWER_LID = slice(3, 6)  # the middle three points of each lid
_UPPER_LID = slice(11, 14)


class Eyelids:
    def __init__(self, pack: Pack) -> None:
        self._network = Network(pack, pack.contents.eyelids)

    def openings(self, picture: Picture, landmarks: Landmarks) -> tuple[float, float]:
        """The gap between the lids over the eye's width, for the left eye and the right."""
        mirrored = _eye(picture, landmarks, RIGHT_EYE)[:, ::-1]  # the network knows only left eyes
        return self.left_opening(picture, landmarks), self._opening(mirrored)

    def left_opening(self, picture: Picture, landmarks: Landmarks) -> float:
        return self._opening(_eye(picture, landmarks, LEFT_EYE))

    def _opening(self, eye: Picture) -> float:
        y = self._network(eye)[0].reshape(-1, 3)[:, 1]
        return float((y[_LOWER_LID] - y[_UPPER_LID]).mean()) * _MARGIN / _INPUT_PX


def _eye(picture: Picture, landmarks: Landmarks, corners: list[int]) -> Picture:
    one, other = landmarks.points[corners, :2]
    side_px = _MARGIN * float(np.linalg.norm(other - one))
    placement = warp.square((one + other) / 2, side_px, landmarks.roll_rad, _INPUT_PX)
    return warp.cut(picture, placement, _INPUT_PX)
