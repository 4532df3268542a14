"""From a frame to the observation that the core asked for."""

from collections.abc import Callable

from facelatch.core.attempt import MAX_GAP_S
from facelatch.core.blink import MAX_CLOSED_S
from facelatch.core.events import Event
from facelatch.core.evidence import WITNESS_S
from facelatch.core.observations import Eyes, Face, Needs, Observation
from facelatch.frame import Array, Frame, Picture
from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.embedder import Embedder
from facelatch.vision.eyelids import Eyelids
from facelatch.vision.fallback import DetectorChain
from facelatch.vision.mesh import Mesh
from facelatch.vision.presence import Freshness, Presence
from facelatch.vision.shape import ShapeModel
from facelatch.vision.tracker import Sighting, Tracker

_KEEP_CROPS_S = 2 * WITNESS_S + MAX_CLOSED_S + MAX_GAP_S


class Networks:
    """A pack's models, loaded. They keep nothing between frames, so observers may share them."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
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
        self._tracker = Tracker(DetectorChain(networks.pack, detector, report), networks.mesh)
        self._freshness, self._presence = Freshness(), Presence()
        self._crops: dict[float, Picture] = {}
        self.sighting: Sighting | None = None
        """The face in the last frame."""

    def observe(self, frame: Frame, needs: Needs) -> Observation:
        self.sighting = None
        if Needs.EYES not in needs:
            self._crops.clear()  # no attempt is under way, so keep no picture
        if not self._freshness.is_fresh(frame):
            return Observation(frame.t, fresh=False)
        presence = Needs.PRESENCE in needs and self._presence.sense(frame)
        if Needs.FACE not in needs:
            self._tracker.forget()
            return Observation(frame.t, presence=presence)
        self.sighting = self._tracker.update(frame, prefer_nearest=Needs.NEAREST in needs)
        face = self.measure(frame, self.sighting, needs) if self.sighting else None
        return Observation(frame.t, presence=presence, face=face)

    def embed(self, t: float) -> Array:
        """Embed the followed face as it was in a recent frame of this attempt."""
        return self._networks.embedder.embed(self._crops[t])

    def measure(self, frame: Frame, sighting: Sighting, needs: Needs) -> Face:
        landmarks, look, networks = sighting.landmarks, sighting.look, self._networks
        shape = networks.shape.measure(frame, landmarks.five) if Needs.DEPTH in needs else None
        socket_mm = shape.socket_mm if shape and shape.coverage else None
        upset = sighting.steadiness.upset(frame.t, landmarks, look, socket_mm)
        eyes = None
        if Needs.EYES in needs:
            eyes = Eyes(*networks.eyelids.openings(frame.color, landmarks), upset)
            self._crops = {t: c for t, c in self._crops.items() if frame.t - t <= _KEEP_CROPS_S}
            self._crops[frame.t] = networks.embedder.align(frame.color, landmarks.five)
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
