"""From a frame to the observation that the core asked for."""

from collections.abc import Callable
from functools import lru_cache, partial

from facelatch.core.events import Event
from facelatch.core.observations import Eyes, Face, Needs, Observation
from facelatch.frame import Frame
from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.detectors import load_detector
from facelatch.vision.embedder import Embedder
from facelatch.vision.eyelids import Eyelids, Glance
from facelatch.vision.face_crops import FaceCrops
from facelatch.vision.fallback import DetectorChain
from facelatch.vision.mesh import Mesh
from facelatch.vision.mouth import MouthReader
from facelatch.vision.presence import Freshness, Presence
from facelatch.vision.shape import ShapeModel
from facelatch.vision.tracker import Sighting, Tracker, distance_to

_GLANCE_FOR_S = 0.12  # however still the eye, everything is measured this often
_LINGER_FOR_S = 0.3  # once it is decided, all that matters is when the face leaves


class Networks:
    """A pack's models, loaded. They keep nothing between frames, so observers may share them."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.detector = lru_cache(maxsize=4)(partial(load_detector, pack))
        self.mesh = Mesh(pack)
        self.eyelids = Eyelids(pack)
        self.shape = ShapeModel.from_pack(pack)
        self.mouth = MouthReader(pack)
        self.embedder = Embedder(pack)


class Observer:
    """Watches one stream of frames."""

    def __init__(
        self, networks: Networks, detector: DetectorName, report: Callable[[Event], None]
    ) -> None:
        self._networks = networks
        self._tracker = Tracker(DetectorChain(networks.detector, detector, report), networks.mesh)
        self._freshness, self._presence = Freshness(), Presence()
        self._glance: Glance | None = None
        self._openings, self._next_side = [0.0, 0.0], 0
        self.crops = FaceCrops(networks.embedder)
        self.sighting: Sighting | None = None
        """The face in the last frame, if it was measured."""

    def observe(self, frame: Frame, needs: Needs) -> Observation:
        self.sighting, last, t = None, self._tracker.last, frame.t
        if Needs.EYES not in needs:  # no attempt is under way, so keep nothing of anyone
            self.crops.clear()
            self._glance = None
        if not self._freshness.is_fresh(frame):
            return Observation(t, fresh=False)
        unmoved = False
        if last and Needs.GLANCE in needs:
            unmoved = self._glance is not None and self._glance.is_unmoved(frame.color)
            spare_s = _GLANCE_FOR_S * unmoved if Needs.EYES in needs else _LINGER_FOR_S
            if t - last.t < spare_s:
                self._tracker.hold(t)
                return Observation(t, glanced=True)
        presence, still_s = False, 0.0
        if Needs.PRESENCE in needs:
            presence, still_s = self._presence.sense(frame), self._presence.still_s
        if Needs.FACE not in needs:
            self._tracker.forget()
            return Observation(t, presence=presence)
        self.sighting = now = self._tracker.update(frame, needs, still_s)
        face = self.measure(frame, now, needs, one_eye=unmoved) if now else None
        return Observation(
            t, presence=presence, face=face, obscured=not now and self._tracker.obscured
        )

    def measure(
        self, frame: Frame, sighting: Sighting, needs: Needs, *, one_eye: bool = False
    ) -> Face:
        landmarks, look = sighting.landmarks, sighting.look
        shape = None
        if Needs.DEPTH in needs:
            shape = self._networks.shape.measure(frame, landmarks.five)
        socket_mm = shape.socket_mm if shape and shape.coverage else None
        disturbance = sighting.steadiness.disturbance(frame.t, landmarks, look, socket_mm)
        eyes = self._eyes(frame, sighting, disturbance, one_eye) if Needs.EYES in needs else None
        height, width = frame.color.shape[:2]
        return Face(
            sighting.track,
            landmarks.short_side_px,
            landmarks.box.side_px / min(height, width),
            all(0 < x < width and 0 < y < height for x, y in landmarks.five.tolist()),
            *landmarks.pose_deg,
            look.brightness,
            look.sharpness,
            (shape and shape.distance_mm) or distance_to(frame, landmarks.box),
            look.cover,
            eyes,
            shape,
            self._networks.mouth.measure(frame.color, landmarks) if Needs.MOUTH in needs else None,
        )

    def _eyes(self, frame: Frame, sighting: Sighting, disturbance: float, one_eye: bool) -> Eyes:
        """Eyes that have not moved take turns to be measured."""
        landmarks, self._next_side = sighting.landmarks, 1 - self._next_side
        for side in [self._next_side] if one_eye else [0, 1]:
            self._openings[side] = self._networks.eyelids.opening(frame.color, landmarks, side)
        self._glance = Glance(frame.color, landmarks)
        self.crops.add(frame, landmarks)
        left, right = self._openings
        change = sighting.eye_change.measure(frame.t, frame.color, landmarks, (left + right) / 2)
        return Eyes(left, right, disturbance, change)
