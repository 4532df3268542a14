"""From a frame to the observation that the core asked for."""

from collections.abc import Callable

from facelatch.core.events import Event
from facelatch.core.face.observations import Glimpse, Needs, Observation
from facelatch.frame import Frame
from facelatch.store.config import DetectorName
from facelatch.vision.face_measurer import FaceMeasurer
from facelatch.vision.fallback import DetectorChain
from facelatch.vision.flicker import Flicker
from facelatch.vision.pack_networks import Networks
from facelatch.vision.presence import Freshness, Presence
from facelatch.vision.sampler import Sample, Sampler
from facelatch.vision.tracker import Sighting, Tracker

_LINGER_FOR_S = 0.3  # once it is decided, all that matters is when the face leaves


class Observer:
    """Watches one stream of frames."""

    def __init__(
        self, networks: Networks, detector: DetectorName, report: Callable[[Event], None]
    ) -> None:
        self._tracker = Tracker(DetectorChain(networks.detector, detector, report), networks.mesh)
        self._freshness, self._presence = Freshness(), Presence()
        self._flicker = Flicker()
        self._steadied: tuple[Frame, Frame] | None = None
        self._sampler: Sampler | None = None
        self._glimpse: Glimpse | None = None
        self._measurer = FaceMeasurer(networks)
        self.crops = self._measurer.crops
        self.sighting: Sighting | None = None
        """The face in the last frame, if it was measured."""

    def end_turn(self) -> None:
        """The followed face has been refused, so any other face at the door is tried next."""
        self._tracker.end_turn()

    def look_back(self, frame: Frame, needs: Needs) -> Observation | None:
        """Call before `observe`. It measures the frame before, if that was a blink's deepest."""
        sampler, last = self._sampler, self._tracker.last
        if not (Needs.EYES in needs and last and sampler):
            return None
        if (sample := sampler.deepest(self._without_flicker(frame))) is None:
            return None
        face = self._measurer.measure(sample, last, needs, self._glimpse)
        assert face.eyes
        sampler.measured(sample, last.landmarks, face.eyes.opening)
        return Observation(last.t, face=face)

    def observe(self, frame: Frame, needs: Needs) -> Observation:
        self.sighting, last, t = None, self._tracker.last, frame.t
        if Needs.EYES not in needs:  # no attempt is under way, so keep nothing of anyone
            self.crops.clear()
            self._sampler = self._steadied = None
        if not self._freshness.is_fresh(frame):
            return Observation(t, fresh=False)
        presence = Needs.PRESENCE in needs and self._presence.sense(frame)
        if Needs.FACE not in needs:
            self._tracker.forget()
            self._flicker = Flicker()
            if not presence:
                return Observation(t)
        elif last and (Needs.GATE in needs or Needs.EYES in needs):
            frame = self._without_flicker(frame)
        sample: Sample | None = Sample(frame)
        if self._sampler and not needs & (Needs.MOUTH | Needs.NEAREST):
            sample = self._sampler.choose(frame, needs)
        elif Needs.GLANCE in needs and Needs.EYES not in needs and last:
            sample = sample if t - last.t >= _LINGER_FOR_S else None
        if sample:
            return self._observe(sample, needs, presence=presence)
        self._tracker.hold(t)
        return Observation(t, glanced=True)

    def _without_flicker(self, frame: Frame) -> Frame:
        if self._steadied is None or self._steadied[0] is not frame:
            self._steadied = frame, self._flicker.removed(frame)
        return self._steadied[1]

    def _observe(self, sample: Sample, needs: Needs, *, presence: bool) -> Observation:
        frame, last = sample.frame, self._tracker.last
        sampler, self._sampler = self._sampler, None  # it ends with the track, or on an exception
        still_s = self._presence.still_s if Needs.PRESENCE in needs else 0.0
        self.sighting = now = self._tracker.update(frame, needs, still_s, sample.landmarks)
        if now is None:
            return Observation(frame.t, presence=presence, obscured=self._tracker.obscured)
        followed = last is not None and last.track == now.track
        if followed and not sample.eyes:
            self._glimpse, self._sampler = self._measurer.glimpse(frame, now, needs), sampler
            return Observation(frame.t, glanced=True, glimpse=self._glimpse)
        face = self._measurer.measure(sample if followed else Sample(frame), now, needs)
        if face.eyes and sampler and followed:
            sampler.measured(sample, now.landmarks, face.eyes.opening)
            self._sampler = sampler
        elif face.eyes:
            self._sampler = Sampler(frame, now.landmarks, face.eyes.opening)
        return Observation(frame.t, presence=presence, face=face)
