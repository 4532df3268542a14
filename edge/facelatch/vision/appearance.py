"""A small grey likeness of the face: its light, its focus, and how it changes between frames."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from facelatch.frame import Array, Picture
from facelatch.vision import warp
from facelatch.vision.mesh import Landmarks

_SIZE_PX = 64
_FIVE_POINTS = np.array([(16, 20), (48, 20), (32, 38), (19, 55), (45, 55)])

# In a 16 by 16 likeness: the forehead, the nose and the upper cheeks, which a blink leaves alone.
_AROUND_EYES = np.zeros((16, 16), bool)
_AROUND_EYES[0, 3:13] = _AROUND_EYES[:11, 7:9] = _AROUND_EYES[8:11, 2:14] = True
_EYES = np.s_[14:27, 6:26], np.s_[14:27, 38:58]

_MEMORY_S = 0.25
# Each is just above what real blinks reach on the ZJU clips.
_MAX_LIGHT_CHANGE = 0.15
_MAX_PATCH_CHANGE = 0.2
_MAX_FOCUS_LOSS = 0.25
_MAX_EYE_DETAIL_LOSS = 0.6


@dataclass(frozen=True, eq=False)
class Look:
    coarse: Array
    """16 by 16, as shares of `brightness`."""
    brightness: float
    sharpness: float
    """Fine detail below the eyes, as a share of the contrast there."""
    eye_detail: Array
    """Each eye's contrast. Even a shut eye has lashes and a crease; a cover has none."""

    @classmethod
    def of(cls, picture: Picture, landmarks: Landmarks) -> "Look":
        patch = warp.cut(picture, warp.similarity(_FIVE_POINTS, landmarks.five), _SIZE_PX)
        grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
        coarse = cv2.resize(grey, _AROUND_EYES.shape, interpolation=cv2.INTER_AREA)
        brightness = float(coarse[_AROUND_EYES].mean())
        smooth = cv2.GaussianBlur(grey, (5, 5), 0.8)  # so that noise does not pass for focus
        detail = cv2.Laplacian(smooth, cv2.CV_32F)
        lower = np.s_[29:62, 12:52]
        return cls(
            coarse / (brightness + 1),
            brightness,
            _spread(detail[lower]) / (_spread(smooth[lower]) + 1),
            np.array([_spread(detail[eye]) for eye in _EYES]) / (brightness + 1),
        )

    def resemblance(self, other: "Look") -> float:
        """The correlation of two likenesses."""
        return float(cv2.matchTemplate(self.coarse, other.coarse, cv2.TM_CCOEFF_NORMED).item())


class Steadiness:
    """Remembers how one face has just looked."""

    def __init__(self, t: float, look: Look) -> None:
        self._t, self._usual = t, look

    def upset(self, t: float, look: Look) -> float:
        """How far the face is from that, apart from its eyelids. From 1, it is too far."""
        usual = self._usual
        self.parts = changes = (
            abs(math.log((look.brightness + 1) / (usual.brightness + 1))) / _MAX_LIGHT_CHANGE,
            np.abs(look.coarse - usual.coarse)[_AROUND_EYES].max() / _MAX_PATCH_CHANGE,
            (1 - look.sharpness / (usual.sharpness + 1e-6)) / _MAX_FOCUS_LOSS,
            (1 - look.eye_detail / (usual.eye_detail + 1e-6)).max() / _MAX_EYE_DETAIL_LOSS,
        )
        new = 1 - math.exp((self._t - t) / _MEMORY_S)
        self._t = t
        self._usual = Look(
            **{name: was + new * (getattr(look, name) - was) for name, was in vars(usual).items()}
        )
        return float(max(changes))


def _spread(values: Array) -> float:
    return float(cv2.meanStdDev(values)[1].item())
