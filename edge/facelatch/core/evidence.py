"""What one attempt has seen of one face. It is thrown away whole when the track breaks."""

import math
from dataclasses import dataclass
from itertools import pairwise

from facelatch.core.blink import MIN_OPEN, Blink, BlinkWatch
from facelatch.core.challenge import Answer, Challenge
from facelatch.core.depth import depth_fault, has_depth
from facelatch.core.events import Hint, Reason
from facelatch.core.observations import Eyes, Mouth, Shape

# The first depth verdict waits for this much, so that one noisy frame does not decide.
FIRST_VERDICT_S = 0.15
FIRST_VERDICT_FRAMES = 3
# From then on, each frame is judged with those just before it.
DEPTH_WINDOW_S = 0.6
# One picture is set aside this often while the eyes rest, so that it is embedded before they blink.
EARLY_EVERY_S = 1.0
# How far from the blink the other pictures that are matched may be.
MATCH_WITHIN_S = 1.0
# Eyes that have not been open for this long are not in mid-blink.
SHUT_FOR_S = 1.5


@dataclass(frozen=True)
class MatchFrames:
    """The times of the frames whose pictures are to be matched."""

    named: tuple[float, ...]
    """From before and after the blink or the expression."""
    midway: float


@dataclass(frozen=True)
class _Reading:
    t: float
    shape: Shape
    good: bool
    """Open eyes, a steady face and enough depth: fit to be matched."""


class Evidence:
    def __init__(self, track: int) -> None:
        self.track = track
        self.blinked: MatchFrames | None = None
        self.challenge: Challenge | None = None
        self._readings: list[_Reading] = []
        self._watch = BlinkWatch()
        self._blink: Blink | None = None
        self._early_t = -math.inf
        self._eyes_open_t: float | None = None
        self._before: tuple[float, ...] = ()
        """Two good frames from before the eyes last closed, if there were two."""

    def add(self, t: float, shape: Shape, eyes: Eyes, mouth: Mouth | None) -> None:
        steady = eyes.disturbance < 1 and has_depth(shape)
        if self.challenge and mouth:
            self.challenge.see(t, mouth, eyes.opening, steady=steady)
        blink, closure = self._watch.see(t, eyes), self._watch.closure
        self._readings.append(
            _Reading(t, shape, good=steady and closure is None and eyes.opening >= MIN_OPEN)
        )
        if self._eyes_open_t is None or self._watch.truly_open:
            self._eyes_open_t = t
        if closure and closure.since_t == t:
            self._before = self._pick_before(t)
        if blink and self._before:
            self._blink = blink
        elif self._blink and (closure or t - self._blink.reopened_t > MATCH_WITHIN_S):
            self._blink = None  # no good look followed it, so wait for the next
        if self.at_rest and self.enough_for_depth and t - self._early_t >= EARLY_EVERY_S:
            self._early_t = t

    @property
    def enough_for_depth(self) -> bool:
        span_s = self._readings[-1].t - self._readings[0].t
        return len(self._readings) >= FIRST_VERDICT_FRAMES and span_s >= FIRST_VERDICT_S

    @property
    def at_rest(self) -> bool:
        """Whether the eyes are wide open, with no blink or challenge under way."""
        busy = self._blink or self.challenge
        return not busy and self._readings[-1].good and self._watch.wide_open

    @property
    def eyes_hint(self) -> Hint | None:
        """What to ask of eyes that stay shut, or that the eyelid network cannot read."""
        shut_s = self._readings[-1].t - (self._eyes_open_t or 0)
        return Hint.SHOW_EYES if shut_s >= SHUT_FOR_S else None

    def recent_depth_fault(self) -> Reason | None:
        now = self._readings[-1].t
        return depth_fault([r.shape for r in self._readings if now - r.t <= DEPTH_WINDOW_S])

    def frames_to_embed_early(self) -> tuple[float, ...]:
        challenge = self.challenge
        neutral = challenge.neutral_t if challenge else ()
        if self.blinked:
            return (*self.blinked.named, self.blinked.midway, *neutral)
        began = (challenge.began_t,) if challenge and challenge.began_t is not None else ()
        return neutral + began + self._likely_for_a_blink()

    def _likely_for_a_blink(self) -> tuple[float, ...]:
        if blink := self._watch.closure or self._blink:
            past_the_deepest = self._before and (self._blink or self._watch.reopening)
            return (*self._before, blink.deepest_t) if past_the_deepest else self._before
        return (self._early_t,) if self._early_t >= self._readings[0].t else ()

    def settle_blink(self) -> Reason | None:
        """Note a blink that has good frames on both sides, unless its depth did not hold."""
        blink, last = self._blink, self._readings[-1]
        if self.blinked or blink is None or not last.good:
            return None
        if fault := self._fault_in_phases(self._before[0], blink.closed_t, blink.reopened_t):
            return fault
        self.blinked = MatchFrames((*self._before, last.t), blink.deepest_t)
        return None

    def answer_depth_fault(self, answer: Answer) -> Reason | None:
        return self._fault_in_phases(answer.neutral_t[0], answer.began_t, answer.held_t)

    def match_frames(self) -> MatchFrames | None:
        """The frames to match, once all that was asked for has been done."""
        if self.challenge is None:
            return self.blinked
        if (answer := self.challenge.answer) is None:
            return None
        blinked = self.blinked or MatchFrames((), answer.began_t)
        return MatchFrames((*blinked.named, *answer.neutral_t, answer.held_t), blinked.midway)

    def _fault_in_phases(self, before_t: float, during_t: float, after_t: float) -> Reason | None:
        """Depth must hold before, during and after an action, each by itself."""
        phases = pairwise((before_t, during_t, after_t, math.inf))
        faults = (
            depth_fault([r.shape for r in self._readings if start <= r.t < end])
            for start, end in phases
        )
        return next(filter(None, faults), None)

    def _pick_before(self, closed_t: float) -> tuple[float, ...]:
        """Spread out, as neighbouring frames share their noise and the last may be half shut."""
        good = [r.t for r in self._readings if r.good and closed_t - r.t <= MATCH_WITHIN_S]
        if not good:
            return ()
        early_is_recent = closed_t - self._early_t <= EARLY_EVERY_S + MATCH_WITHIN_S
        one = self._early_t if early_is_recent else good[(len(good) - 1) // 3]
        others = [t for t in good if t != one]
        if not others:
            return ()
        other = max(others, key=lambda t: min(abs(t - one), closed_t - t))
        return min(one, other), max(one, other)
