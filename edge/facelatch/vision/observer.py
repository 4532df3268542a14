"""From a frame to the observation that the core asked for."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial

from facelatch.core import gate
from facelatch.core.events import Event
from facelatch.core.observations import Eyes, Face, Needs, Observation
from facelatch.frame import Frame
from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.detectors import load_detector
from facelatch.vision.embedder import Embedder
from facelatch.vision.eyelids import Eyelids
from facelatch.vision.face_crops import FaceCrops
from facelatch.vision.fallback import DetectorChain
from facelatch.vision.mesh import Landmarks, Mesh
from facelatch.vision.mouth import MouthReader
from facelatch.vision.presence import Freshness, Presence
from facelatch.vision.sampler import Sample, Sampler
from facelatch.vision.shape import ShapeModel
from facelatch.vision.tracker import Sighting, Tracker, distance_to

_LINGER_FOR_S = 0.3  # once it is decided, all that matters is when the face leaves


class Networks:
    """A pack's models, loaded. They keep nothing between frames, so observers may share them.

    The eyelids and the embedder each have a thread, and so a core: the runtimes give up the GIL.
    Their results are always waited for, so no decision depends on which thread is quicker.
    """

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.detector = lru_cache(maxsize=4)(partial(load_detector, pack))
        self.mesh = Mesh(pack)
        self.eyelids = Eyelids(pack)
        self.shape = ShapeModel.from_pack(pack)
        self.mouth = MouthReader(pack)
        self.embedder = Embedder(pack)
        self.eyelid_thread: Executor = ThreadPoolExecutor(1, "eyelids")
        self.embedder_thread: Executor = ThreadPoolExecutor(1, "embedder")


class Observer:
    """Watches one stream of frames."""

    def __init__(
        self, networks: Networks, detector: DetectorName, report: Callable[[Event], None]
    ) -> None:
        self._networks = networks
        self._tracker = Tracker(DetectorChain(networks.detector, detector, report), networks.mesh)
        self._freshness, self._presence = Freshness(), Presence()
        self._sampler: Sampler | None = None
        self._openings, self._next_side = {0: 0.0, 1: 0.0}, 0
        self.crops = FaceCrops(networks.embedder, networks.embedder_thread)
        self.sighting: Sighting | None = None
        """The face in the last frame, if it was measured."""

    def look_back(self, frame: Frame, needs: Needs) -> Observation | None:
        """Call before `observe`. It measures the frame before, if that was a blink's deepest."""
        sample = self._sampler.deepest(frame) if self._sampler and Needs.EYES in needs else None
        return self._observe(sample, needs) if sample else None

    def observe(self, frame: Frame, needs: Needs) -> Observation:
        self.sighting, last, t = None, self._tracker.last, frame.t
        if Needs.EYES not in needs:  # no attempt is under way, so keep nothing of anyone
            self.crops.clear()
            self._sampler = None
        if not self._freshness.is_fresh(frame):
            return Observation(t, fresh=False)
        presence = Needs.PRESENCE in needs and self._presence.sense(frame)
        if Needs.FACE not in needs:
            self._tracker.forget()
            if not presence:
                return Observation(t)
        sample: Sample | None = Sample(frame)
        if self._sampler and not needs & (Needs.MOUTH | Needs.NEAREST):
            sample = self._sampler.choose(frame, needs)
        elif Needs.GLANCE in needs and Needs.EYES not in needs and last:
            sample = sample if t - last.t >= _LINGER_FOR_S else None
        if sample and sample.eyes:
            return self._observe(sample, needs, presence=presence)
        self._tracker.hold(t)
        landmarks = sample.landmarks if sample else None
        shape = self._networks.shape.measure(frame, landmarks.five) if landmarks else None
        return Observation(t, glanced=True, shape=shape)

    def measure(self, sample: Sample, sighting: Sighting, needs: Needs) -> Face:
        networks, frame, landmarks = self._networks, sample.frame, sighting.landmarks
        face, picture = _as_the_gate_sees_it(frame, sighting), frame.color
        if Needs.GATE in needs and gate.ENTER.hint(face) is None:
            needs |= Needs.EYES
        lids = self._begin_eyelids(sample, landmarks) if Needs.EYES in needs else None
        eyes = shape = None
        if lids:
            self.crops.add(frame, landmarks, embed=sample.ends_a_blink)
            shape = networks.shape.measure(frame, landmarks.five)
        socket_mm = shape.socket_mm if shape and shape.coverage else None
        disturbance = sighting.steadiness.disturbance(frame.t, landmarks, sighting.look, socket_mm)
        if lids:
            change = sighting.eye_change.measure(frame.t, picture, landmarks)
            self._openings |= lids()
            eyes = Eyes(self._openings[0], self._openings[1], disturbance, change)
            sighting.eye_change.remember(frame.t, eyes.opening)
        return replace(
            face,
            distance_mm=(shape and shape.distance_mm) or distance_to(frame, landmarks.box),
            eyes=eyes,
            shape=shape,
            mouth=networks.mouth.measure(picture, landmarks) if Needs.MOUTH in needs else None,
        )

    def _begin_eyelids(
        self, sample: Sample, landmarks: Landmarks
    ) -> Callable[[], dict[int, float]]:
        """Return what to call for the openings. One eye is too little work to hand to a thread."""
        read = partial(self._networks.eyelids.openings, sample.frame.color, landmarks)
        if sample.eyes == 2:
            return self._networks.eyelid_thread.submit(read).result
        self._next_side = 1 - self._next_side  # the eyes take turns
        return partial(read, [self._next_side])

    def _observe(self, sample: Sample, needs: Needs, *, presence: bool = False) -> Observation:
        frame, last = sample.frame, self._tracker.last
        sampler, self._sampler = self._sampler, None  # it ends with the track, or on an exception
        still_s = self._presence.still_s if Needs.PRESENCE in needs else 0.0
        self.sighting = now = self._tracker.update(frame, needs, still_s, sample.landmarks)
        if now is None:
            return Observation(frame.t, presence=presence, obscured=self._tracker.obscured)
        followed = last is not None and last.track == now.track
        face = self.measure(sample if followed else Sample(frame), now, needs)
        if face.eyes and sampler and followed:
            sampler.measured(sample, now.landmarks, face.eyes.opening)
            self._sampler = sampler
        elif face.eyes:
            self._sampler = Sampler(frame, now.landmarks, face.eyes.opening)
        return Observation(frame.t, presence=presence, face=face)


def _as_the_gate_sees_it(frame: Frame, sighting: Sighting) -> Face:
    landmarks, look = sighting.landmarks, sighting.look
    height, width = frame.color.shape[:2]
    return Face(
        sighting.track,
        landmarks.short_side_px,
        landmarks.box.side_px / min(height, width),
        all(0 < x < width and 0 < y < height for x, y in landmarks.five.tolist()),
        *landmarks.pose_deg,
        look.brightness,
        look.sharpness,
        cover=look.cover,
    )
