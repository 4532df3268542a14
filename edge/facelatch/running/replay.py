"""A fresh, locked door on mock pins, whose clock is the recording's."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from random import Random

from gpiozero.pins.mock import MockFactory
from msgspec.structs import replace

from facelatch.core.events import Event, State, StateChange
from facelatch.core.policy import Policy
from facelatch.devices.mounting import upright
from facelatch.devices.wiring import Wiring
from facelatch.frame import Frame
from facelatch.running.controller import Controller
from facelatch.running.face_pipeline import FacePipeline, Step
from facelatch.running.inbox import Inbox
from facelatch.store.config import Config, PinsConfig
from facelatch.store.roster import Roster
from facelatch.vision.observer import Networks


class Replay:
    """A recording has no inputs, and an open period would hide its result, so there are neither.

    Its challenges always come at the same times, so that a replay is exact.
    """

    _controller: Controller

    def __init__(
        self,
        networks: Networks,
        roster: Roster,
        config: Config,
        policy: Policy | None = None,
        unix_s: float | None = None,
    ) -> None:
        """With no `policy`, everyone in the roster may come in. Its rules go by `unix_s`."""
        self.pins, self._inbox = MockFactory(), Inbox()
        self._policy = policy or Policy.admitting(roster.ids)
        self.networks, self.config, self._unix_s, self._now = networks, config, unix_s, 0.0
        self._events: list[Event] = []
        actions = self._policy.actions
        self.pipeline = FacePipeline(networks, roster, actions, config, self._inbox, Random(0))

    def play(
        self, frames: Iterable[Frame], watch: Callable[[Step], None] = lambda _: None
    ) -> Iterator[Event]:
        """Play to the end, and on until the door has relocked."""
        frames = upright(frames, self.config.camera.rotation)
        first, inbox = next(frames), self._inbox
        self._now, door = first.t, replace(self.config.door, open_periods="")
        with Wiring(PinsConfig(), self.pins) as wiring:
            self._controller = Controller(
                door, wiring, inbox, lambda: self._now, lambda: self._unix_s, self._events.append
            )
            inbox.put(self._policy, StateChange(first.t, State.IDLE))
            for frame in chain([first], frames):
                watch(self.step(frame))
                yield from self._events
                self._events.clear()
            self.pipeline.end_visit()
            self._deliver()
            self._relock_by(float("inf"))
        yield from self._events

    def step(self, frame: Frame) -> Step:
        """Do in turn what a running door's threads do side by side."""
        self._relock_by(frame.t)
        self._now = frame.t
        self._controller.tick()
        step = self.pipeline.step(frame)
        self._deliver()
        return step

    def _deliver(self) -> None:
        while self._inbox:
            self._controller.tick()
            self.pipeline.take_answer()

    def _relock_by(self, t: float) -> None:
        relock_t = self._inbox.status.relock_t
        if relock_t is not None and relock_t <= t:
            self._now = relock_t
            self._controller.tick()
