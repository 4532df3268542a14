"""What one attempt has seen of one face. It is thrown away whole when the track breaks."""

from dataclasses import dataclass

from facelatch.core.blink import Blink, BlinkWatch
from facelatch.core.depth import depth_fault, has_depth
from facelatch.core.events import Reason
from facelatch.core.observations import Eyes, Shape

# The first depth verdict waits for this much, so that one noisy frame does not decide.
FIRST_VERDICT_S = 0.15
FIRST_VERDICT_FRAMES = 3
# From then on, each frame is judged with those just before it.
DEPTH_WINDOW_S = 0.6
# How far before the blink the pictures that are matched may be from.
WITNESS_S = 1.0
WITNESSES_EACH_SIDE = 2


@dataclass(frozen=True)
class Witnesses:
    """The times of the frames whose pictures are to be matched."""

    open_eyed: tuple[float, ...]
    mid_blink: float


@dataclass(frozen=True)
class _Reading:
    t: float
    shape: Shape
    good: bool
    """Open eyes, a steady face and enough depth: fit to be matched."""


class Evidence:
    def __init__(self, track: int) -> None:
        self.track = track
        self._readings: list[_Reading] = []
        self._watch = BlinkWatch()
        self._blink: Blink | None = None

    def add(self, t: float, shape: Shape, eyes: Eyes) -> None:
        blink = self._watch.see(t, eyes)
        good = not self._watch.closed and eyes.upset < 1 and has_depth(shape)
        self._readings.append(_Reading(t, shape, good))
        if blink and len(self._good_before(blink)) >= WITNESSES_EACH_SIDE:
            self._blink = blink
        elif self._blink and (self._watch.closed or t - self._blink.reopened_t > WITNESS_S):
            self._blink = None  # no good look followed it, so wait for the next

    @property
    def enough_for_depth(self) -> bool:
        span_s = self._readings[-1].t - self._readings[0].t
        return len(self._readings) >= FIRST_VERDICT_FRAMES and span_s >= FIRST_VERDICT_S

    @property
    def at_rest(self) -> bool:
        """Whether the eyes are wide open, with no blink under way."""
        return self._blink is None and self._readings[-1].good and self._watch.wide_open

    def recent_depth_fault(self) -> Reason | None:
        now = self._readings[-1].t
        return depth_fault([r.shape for r in self._readings if now - r.t <= DEPTH_WINDOW_S])

    def witnesses(self) -> Witnesses | None:
        """The frames to match, once there has been a blink with good frames on both sides."""
        if self._blink is None:
            return None
        before = self._good_before(self._blink)
        after = [r.t for r in self._readings if r.good and r.t >= self._blink.reopened_t]
        if len(after) < WITNESSES_EACH_SIDE:
            return None
        # Spread out, as neighbouring frames share their luck and the last may be half shut.
        chosen = before[(len(before) - 1) // 3], before[2 * len(before) // 3]
        return Witnesses((*chosen, *after[-WITNESSES_EACH_SIDE:]), self._blink.deepest_t)

    def blink_depth_fault(self, witnesses: Witnesses) -> Reason | None:
        """Depth must hold before, during and after the blink, each by itself."""
        assert self._blink
        closed_t, reopened_t = self._blink.closed_t, self._blink.reopened_t
        phases = (
            [r for r in self._readings if witnesses.open_eyed[0] <= r.t < closed_t],
            [r for r in self._readings if closed_t <= r.t < reopened_t],
            [r for r in self._readings if reopened_t <= r.t],
        )
        faults = (depth_fault([reading.shape for reading in phase]) for phase in phases)
        return next(filter(None, faults), None)

    def _good_before(self, blink: Blink) -> list[float]:
        return [r.t for r in self._readings if r.good and 0 < blink.closed_t - r.t <= WITNESS_S]
