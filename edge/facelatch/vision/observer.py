"""From a frame to the observation that the core asked for."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from facelatch.core.attempt import MAX_GAP_S
from facelatch.core.blink import MAX_CLOSED_S
from facelatch.core.events import Event
from facelatch.core.evidence import WITNESS_S
from facelatch.core.observations import Eyes, Face, Needs, Observation
from facelatch.frame import Array, Frame, Picture
from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.detectors import load_detector
from facelatch.vision.embedder import Embedder
from facelatch.vision.eyelids import Eyelids
from facelatch.vision.fallback import DetectorChain
from facelatch.vision.mesh import Landmarks, Mesh
from facelatch.vision.presence import Freshness, Presence
from facelatch.vision.shape import ShapeModel
from facelatch.vision.tracker import Sighting, Tracker

_KEEP_CROPS_S = 2 * WITNESS_S + MAX_CLOSED_S + MAX_GAP_S
_GLANCE_FOR_S = 0.12  # however still the eye, everything is measured this often
_UNMOVED = 0.06  # a blink takes an eye down by more than this


class Networks:
    """A pack's models, loaded. They keep nothing between frames, so observers may share them."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.detector = lru_cache(maxsize=4)(partial(load_detector, pack))
        self.mesh = Mesh(pack)
        self.eyelids = Eyelids(pack)
        self.shape = ShapeModel.from_pack(pack)
        self.embedder = Embedder(pack)


class Observer:
    """Watches one stream of frames."""

    def __init__(
        self, networks: Networks, detector: DetectorName, report: Callable[[Event], None]
    ) -> None:
        self._networks = networks
        self._tracker = Tracker(DetectorChain(networks.detector, detector, report), networks.mesh)
        self._freshness, self._presence = Freshness(), Presence()
        self._crops: dict[float, tuple[Picture, Array]] = {}
        self._last_eye: tuple[Sighting, float] | None = None
        self.sighting: Sighting | None = None
        """The face in the last frame."""

    def observe(self, frame: Frame, needs: Needs) -> Observation:
        self.sighting = None
        if Needs.EYES not in needs:
            self._crops.clear()  # no attempt is under way, so keep no picture
        if not self._freshness.is_fresh(frame):
            return Observation(frame.t, fresh=False)
        if Needs.GLANCE in needs and self._eye_is_unmoved(frame):
            return Observation(frame.t)
        presence = Needs.PRESENCE in needs and self._presence.sense(frame)
        if Needs.FACE not in needs:
            self._tracker.forget()
            return Observation(frame.t, presence=presence)
        self.sighting = self._tracker.update(frame, prefer_nearest=Needs.NEAREST in needs)
        face = self.measure(frame, self.sighting, needs) if self.sighting else None
        return Observation(frame.t, presence=presence, face=face)

    def embed(self, t: float) -> Array:
        """Embed the followed face as it was in a recent frame of this attempt."""
        embedder = self._networks.embedder
        return embedder.embed(embedder.align(*self._crops[t]))

    def _eye_is_unmoved(self, frame: Frame) -> bool:
        """Look at one eye where it last was, for a fifth of the cost of measuring everything."""
        if self._last_eye is None or frame.t - self._last_eye[0].t >= _GLANCE_FOR_S:
            return False
        sighting, opening = self._last_eye
        now = self._networks.eyelids.left_opening(frame.color, sighting.landmarks)
        return abs(now - opening) < _UNMOVED * opening

    def measure(self, frame: Frame, sighting: Sighting, needs: Needs) -> Face:
        landmarks, look, networks = sighting.landmarks, sighting.look, self._networks
        shape = networks.shape.measure(frame, landmarks.five) if Needs.DEPTH in needs else None
        socket_mm = shape.socket_mm if shape and shape.coverage else None
        upset = sighting.steadiness.upset(frame.t, landmarks, look, socket_mm)
        eyes = None
        if Needs.EYES in needs:
            eyes = Eyes(*networks.eyelids.openings(frame.color, landmarks), upset)
            self._crops = {t: c for t, c in self._crops.items() if frame.t - t <= _KEEP_CROPS_S}
            self._crops[frame.t] = _round_the_face(frame.color, landmarks)
            self._last_eye = sighting, eyes.left
        height, width = frame.depth.shape
        return Face(
            sighting.track,
            landmarks.short_side_px,
            landmarks.box.side_px / min(height, width),
            bool(((landmarks.five > 0) & (landmarks.five < (width, height))).all()),
            *landmarks.pose_deg,
            look.brightness,
            look.sharpness,
            eyes,
            shape,
        )


def _round_the_face(picture: Picture, landmarks: Landmarks) -> tuple[Picture, Array]:
    """A copy of the face and its five points. Few are ever matched, so aligning it can wait."""
    box = landmarks.box
    corners = box.centre + np.array([[-0.8], [0.8]]) * box.side_px
    (left, top), (right, bottom) = np.maximum(corners, 0).astype(int)
    return picture[top:bottom, left:right].copy(), landmarks.five - (left, top)
