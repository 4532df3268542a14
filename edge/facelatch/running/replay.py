"""A fresh, locked door on mock pins, whose clock is the recording's."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from random import Random

from gpiozero.pins.mock import MockFactory
from msgspec.structs import replace

from facelatch.core.events import Event
from facelatch.devices.mounting import upright
from facelatch.devices.wiring import Wiring
from facelatch.frame import Frame
from facelatch.running.controller import Controller
from facelatch.running.face_pipeline import FacePipeline, Step
from facelatch.store.config import Config, PinsConfig
from facelatch.store.roster import Roster
from facelatch.vision.observer import Networks


class Replay:
    """A recording has no inputs, and an open period would hide its result, so there are neither.

    Its challenges always come at the same times, so that a replay is exact.
    """

    loop: FacePipeline

    def __init__(
        self, networks: Networks, roster: Roster, config: Config, unix_s: float | None = None
    ) -> None:
        """`unix_s` is the time that access rules go by."""
        self.pins = MockFactory()
        self._networks, self._roster, self._config, self._unix_s = networks, roster, config, unix_s
        self._now = 0.0
        self._events: list[Event] = []

    def play(
        self, frames: Iterable[Frame], watch: Callable[[Step], None] = lambda _: None
    ) -> Iterator[Event]:
        """Play to the end, and on until the door has relocked."""
        frames = upright(frames, self._config.camera.rotation)
        first = next(frames)
        self._now, door = first.t, replace(self._config.door, open_periods="")
        with Wiring(PinsConfig(), self.pins) as wiring:
            controller = Controller(
                door, wiring, lambda: self._now, lambda: self._unix_s, self._events.append
            )
            self.pipeline = FacePipeline(
                self._networks, self._roster, self._config, controller, Random(0)
            )
            for frame in chain([first], frames):
                self._relock_by(controller, frame.t)
                self._now = frame.t
                watch(self.pipeline.step(frame))
                yield from self._events
                self._events.clear()
            self.pipeline.end_visit()
            self._relock_by(controller, float("inf"))
        yield from self._events

    def _relock_by(self, controller: Controller, t: float) -> None:
        """Stand in for the thread that relocks between frames."""
        relock_t = controller.door.relock_t
        if relock_t is not None and relock_t <= t:
            self._now = relock_t
            controller.tick()
