"""Measures a face that has been found: its pose, eyes, depth and mouth."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from facelatch.core import gate
from facelatch.core.observations import Eyes, Face, Needs
from facelatch.frame import Frame
from facelatch.vision.face_crops import FaceCrops
from facelatch.vision.mesh import Landmarks
from facelatch.vision.pack_networks import Networks
from facelatch.vision.sampler import Sample
from facelatch.vision.tracker import Sighting, distance_to


class FaceMeasurer:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._openings, self._next_side = {0: 0.0, 1: 0.0}, 0
        self.crops = FaceCrops(networks.embedder, networks.embedder_thread)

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
