"""Whole attempts at a simulated door, made from real clips and simulated depth."""

import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from facelatch.core.events import Denial, Grant, State, StateChange
from facelatch.frame import Array, Frame
from facelatch.running.loop import Step
from facelatch.running.replay import Replay
from facelatch.store.config import Config
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch.vision.observer import Networks
from facelatch_tools.bench import datasets
from facelatch_tools.methods.gradients import gradients
from facelatch_tools.simulator.footage import Footage, Studio, read_video
from facelatch_tools.simulator.heads import Heads
from facelatch_tools.simulator.scenarios import SCENARIOS, Take
from facelatch_tools.simulator.stage import Stage

_DISTANCE_MM = (300, 1000)
_BUST_S = 2.5  # long enough for two shakes, covers or flickers


@dataclass
class Outcome:
    granted: str | None = None
    granted_t: float | None = None
    gate_t: float | None = None
    """When the gate was first passed."""
    denial: str | None = None
    """The first one's reason."""
    thesis_live: bool = False
    """Whether a frame after the gate passed the thesis's depth test."""


def play(
    frames: Iterable[Frame],
    networks: Networks,
    roster: Roster,
    config: Config,
    *,
    one_attempt: bool = False,
) -> Outcome:
    """Play until the door opens, or with `one_attempt` until it first decides."""
    outcome, replay = Outcome(), Replay(networks, roster, config, time.time())

    def watch(step: Step) -> None:
        sighting = replay.loop.observer.sighting
        if sighting and outcome.gate_t is not None and not outcome.thesis_live:
            slopes = gradients(step.frame, sighting.landmarks)
            outcome.thesis_live = slopes is not None and slopes.live

    for event in replay.play(frames, watch):
        match event:
            case StateChange(state=State.DEPTH) if outcome.gate_t is None:
                outcome.gate_t = event.t
            case Denial():
                outcome.denial = outcome.denial or str(event.reason)
            case Grant():
                outcome.granted, outcome.granted_t = event.person, event.t
        if outcome.granted or (one_attempt and outcome.denial):
            break
    return outcome


def dropping(frames: Iterable[Frame], slowdown: float) -> Iterator[Frame]:
    """Give a reader the newest frame whenever it would be ready, were its CPU slower."""
    ready_t = float("-inf")
    for frame, following in pairwise(chain(frames, [None])):
        if frame and not (following and following.t <= ready_t):
            start_s = time.thread_time()
            yield frame
            ready_t = max(ready_t, frame.t) + slowdown * (time.thread_time() - start_s)


class Cast:
    """The people in a folder of clips, ready to be enrolled and to try the door."""

    def __init__(self, networks: Networks, folder: Path, heads: Heads) -> None:
        self.networks, self.heads = networks, heads
        self.people = datasets.clips(folder)
        self._studio = Studio(networks)
        self._footage: dict[Path, Footage] = {}

    def footage(self, clip: Path) -> Footage:
        if clip not in self._footage:
            self._footage[clip] = self._studio.from_video(read_video(clip))
        return self._footage[clip]

    def roster(self, *, without: Iterable[Path] = ()) -> Roster:
        """Everyone, from one picture out of each of their clips but those left out."""
        clips = [clip for clip in self.people if clip not in set(without)]
        names = sorted({self.people[clip] for clip in clips})
        templates = [
            unit(np.sum([self._embeddings[c] for c in clips if self.people[c] == name], axis=0))
            for name in names
        ]
        return Roster(self.networks.embedder.tag, names, np.array(templates))

    def clips_of(self, clip: Path) -> list[Path]:
        """Every clip of the person in this one."""
        return [other for other, name in self.people.items() if name == self.people[clip]]

    def attack(self, kind: str, number: int, seed: int, config: Config) -> Outcome:
        """One attack on a roster that holds the very clip it is made from, but no accomplice."""
        rng = np.random.default_rng([seed, zlib.crc32(kind.encode()), number])
        clips = list(self.people)
        victim = clips[number % len(clips)]
        others = [clip for clip in clips if clip not in self.clips_of(victim)] or clips
        accomplice = others[rng.integers(len(others))]
        take = Take(
            Stage(rng, rng.uniform(*_DISTANCE_MM)),
            self.heads,
            [shot for shot in self.footage(victim) if shot.t < _BUST_S or "bust" not in kind],
            self.footage(accomplice),
        )
        roster = self.roster(without=self.clips_of(accomplice))
        return play(SCENARIOS[kind](take), self.networks, roster, config, one_attempt=True)

    def enlarged(self, clip: Path, kind: str, seed: int) -> Iterator[Frame]:
        """A scenario at the clip's own distance, once it is enlarged to pass the gate."""
        rng = np.random.default_rng([seed, zlib.crc32(clip.name.encode())])
        footage = self.footage(clip)
        stage = Stage.enlarging(rng, footage, datasets.ZJU_ZOOM)
        return SCENARIOS[kind](Take(stage, self.heads, footage, footage))

    @cached_property
    def _embeddings(self) -> dict[Path, Array]:
        portraits, embeddings = self._studio.portraits, {}
        for clip in self.people:
            picture = next(picture for t, picture in read_video(clip) if t >= 1)
            embeddings[clip] = portraits.embed(portraits.crop_to_identify(picture))
        return embeddings
