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
# One picture is set aside this often while the eyes rest, so that it is embedded before they blink.
EARLY_EVERY_S = 1.0
# How far from the blink the other pictures that are matched may be.
WITNESS_S = 1.0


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
        self._early_t = float("-inf")
        self._before: tuple[float, ...] = ()
        """Two good frames from before the eyes last closed, if there were two."""

    def add(self, t: float, shape: Shape, eyes: Eyes) -> None:
        blink, closure = self._watch.see(t, eyes), self._watch.closure
        good = closure is None and eyes.upset < 1 and has_depth(shape)
        self._readings.append(_Reading(t, shape, good))
        if closure and closure.since_t == t:
            self._before = self._pick_before(t)
        if blink and self._before:
            self._blink = blink
        elif self._blink and (closure or t - self._blink.reopened_t > WITNESS_S):
            self._blink = None  # no good look followed it, so wait for the next
        if self.at_rest and self.enough_for_depth and t - self._early_t >= EARLY_EVERY_S:
            self._early_t = t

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

    def likely_witnesses(self) -> tuple[float, ...]:
        if blink := self._watch.closure or self._blink:
            past_the_deepest = self._before and (self._blink or self._watch.reopening)
            return (*self._before, blink.deepest_t) if past_the_deepest else self._before
        return (self._early_t,) if self._early_t >= self._readings[0].t else ()

    def witnesses(self) -> Witnesses | None:
        """The frames to match, once there has been a blink with good frames on both sides."""
        last = self._readings[-1]
        if self._blink is None or not last.good:
            return None
        return Witnesses((*self._before, last.t), self._blink.deepest_t)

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

    def _pick_before(self, closed_t: float) -> tuple[float, ...]:
        """Spread out, as neighbouring frames share their luck and the last may be half shut."""
        good = [r.t for r in self._readings if r.good and closed_t - r.t <= WITNESS_S]
        if not good:
            return ()
        early_is_recent = closed_t - self._early_t <= EARLY_EVERY_S + WITNESS_S
        one = self._early_t if early_is_recent else good[(len(good) - 1) // 3]
        others = [t for t in good if t != one]
        if not others:
            return ()
        other = max(others, key=lambda t: min(abs(t - one), closed_t - t))
        return min(one, other), max(one, other)
