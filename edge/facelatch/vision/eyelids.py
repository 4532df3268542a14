"""How open each eye is, from MediaPipe's eyelid network, and whether one has moved since."""

import math

import cv2

from facelatch.frame import Array, Picture
from facelatch.store.pack import Pack
from facelatch.vision import warp
from facelatch.vision.mesh import LEFT_EYE, RIGHT_EYE, Landmarks
from facelatch.vision.network import Network

_INPUT_PX = 64
_MARGIN = 2.3  # the input's side over the eye's width, as the network was trained
_LOWER_LID = slice(3, 6)  # the middle three points of each lid
_UPPER_LID = slice(11, 14)

_SWAY_PX = 6
# On the ZJU clips, an eye that is a sixth shut correlates by under 0.95 with itself open.
_UNMOVED = 0.96


class Eyelids:
    def __init__(self, pack: Pack) -> None:
        self.network = Network(pack, pack.contents.eyelids)

    def openings(self, picture: Picture, landmarks: Landmarks) -> tuple[float, float]:
        return self.opening(picture, landmarks, 0), self.opening(picture, landmarks, 1)

    def opening(self, picture: Picture, landmarks: Landmarks, side: int) -> float:
        """The gap between the lids over the eye's width. Side 0 is the left."""
        placement = _over_eye(landmarks, side)
        if side:  # the network knows only left eyes
            placement = placement @ [[-1, 0, _INPUT_PX - 1], [0, 1, 0], [0, 0, 1]]
        y = self.network(warp.cut(picture, placement, _INPUT_PX))[0].ravel()[1:48:3].tolist()
        return (sum(y[_LOWER_LID]) - sum(y[_UPPER_LID])) / 3 * _MARGIN / _INPUT_PX


class Glance:
    """One eye's own pixels. A blink needs both eyes, so none begins while these stay the same."""

    def __init__(self, picture: Picture, landmarks: Landmarks) -> None:
        self._placement = _over_eye(landmarks, 0) @ [[1, 0, 14], [0, 1, 14], [0, 0, 1]]
        self._eye = self._patch(picture)[_SWAY_PX:-_SWAY_PX, _SWAY_PX:-_SWAY_PX]

    def is_unmoved(self, picture: Picture) -> bool:
        likeness = cv2.matchTemplate(self._patch(picture), self._eye, cv2.TM_CCOEFF_NORMED)
        return bool(likeness.max() > _UNMOVED)

    def _patch(self, picture: Picture) -> Picture:
        green = warp.cut(picture, self._placement, 36)[6:30, :, 1]
        return cv2.GaussianBlur(green, (5, 5), 1.0)


def _over_eye(landmarks: Landmarks, side: int) -> Array:
    one, other = landmarks.points[(LEFT_EYE, RIGHT_EYE)[side], :2].tolist()
    centre, side_px = landmarks.five[side], _MARGIN * math.dist(one, other)
    return warp.square(centre, side_px, landmarks.roll_rad, _INPUT_PX)
