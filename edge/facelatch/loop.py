"""The door's one loop. `run`, `replay`, `demo` and the tests differ only in what they give it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpiozero.pins.mock import MockFactory

from facelatch.core.attempt import Attempt
from facelatch.core.door import Door
from facelatch.core.events import Event, Fault, Grant, RelayChange, StateChange
from facelatch.core.observations import Match, Observation
from facelatch.devices.relay import Relay
from facelatch.frame import Frame
from facelatch.store.config import Config
from facelatch.store.roster import Roster
from facelatch.vision.matcher import Matcher
from facelatch.vision.observer import Networks, Observer

Clock = Callable[[], float]
Report = Callable[[Event], None]

MAX_FRAME_AGE_S = 3.0  # a decision that took longer is about someone who may have gone
_KEEP_EVERY_S = 0.02


class Latch:
    """Holds the relay to the door's lease. Any thread may call it, and it waits on nothing."""

    def __init__(self, door: Door, relay: Relay, clock: Clock) -> None:
        self.clock = clock
        self._door, self._relay = door, relay
        self._lock = threading.Lock()
        self._changes: list[Event] = []

    def grant(self) -> None:
        with self._lock:
            self._door.grant(self.clock())
        self.keep()

    def keep(self) -> bool:
        """Put the relay where the lease says, and return whether that is unlocked."""
        with self._lock:
            now = self.clock()
            released = self._door.released(now)
            if released != self._relay.energised:
                self._relay.set(energised=released)
                self._changes.append(RelayChange(now, self._relay.energised))
            return released

    def revoke(self) -> None:
        with self._lock:
            self._door.revoke()
        self.keep()

    def take_changes(self) -> list[Event]:
        with self._lock:
            changes, self._changes = self._changes, []
        return changes


@dataclass(frozen=True)
class Step:
    """One turn of the loop, for those who show or explain it."""

    frame: Frame
    seen: Observation
    events: list[Event]
    matches: dict[float, Match]
    """By the time of the frame that was matched. The last is from the middle of the blink."""


class Loop:
    def __init__(self, networks: Networks, roster: Roster, config: Config, latch: Latch) -> None:
        self._matcher = Matcher(networks.pack, roster)
        self._latch = latch
        self._events: list[Event] = []
        self.attempt = Attempt(self._matcher.bar)
        self.observer = Observer(networks, config.vision.detector, self._events.append)

    def step(self, frame: Frame) -> Step:
        events, latch, attempt = self._events, self._latch, self.attempt
        unlocked = latch.keep()
        events += latch.take_changes()
        seen, matched = Observation(frame.t, fresh=False), {}
        try:
            seen = self.observer.observe(frame, attempt.needs)
            events += attempt.observe(seen, unlocked=unlocked)
            if witnesses := attempt.witnesses:
                times = (*witnesses.open_eyed, witnesses.mid_blink)
                matches = self._matcher.match([self.observer.embed(t) for t in times])
                matched = dict(zip(times, matches, strict=True))
                if not latch.clock() - frame.t <= MAX_FRAME_AGE_S:
                    raise TimeoutError("the frame was stale by the time it was matched")
                events += attempt.recognize(matches[:-1], matches[-1])
        except Exception as error:  # noqa: BLE001  Whatever broke, the answer is no.
            events += [Fault(frame.t, f"{type(error).__name__}: {error}"), *attempt.fail()]
        if any(isinstance(event, Grant) for event in events):
            latch.grant()
        step = Step(frame, seen, events + latch.take_changes(), matched)
        events.clear()
        return step


def run(
    frames: Iterable[Frame],
    networks: Networks,
    roster: Roster,
    config: Config,
    relay: Relay,
    report: Report,
) -> None:
    """Run a door in real time, until the frames end or something raises."""
    latch = Latch(Door(config.door.unlock_s), relay, time.monotonic)
    loop = Loop(networks, roster, config, latch)
    report(StateChange(latch.clock(), loop.attempt.state))
    try:
        with _kept(latch):
            for frame in frames:
                for event in loop.step(frame).events:
                    report(event)
    finally:
        latch.revoke()
        for event in latch.take_changes():
            report(event)


@contextmanager
def _kept(latch: Latch) -> Iterator[None]:
    """Relock from a thread of its own, as the camera, a model or the log may hang."""
    stop = threading.Event()

    def keep() -> None:
        while not stop.wait(_KEEP_EVERY_S):
            latch.keep()

    keeper = threading.Thread(target=keep, name="latch", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()


class Replay:
    """A fresh, locked door on mock pins, whose clock is the recording's."""

    def __init__(self, networks: Networks, roster: Roster, config: Config) -> None:
        self._now = 0.0
        self.pins = MockFactory()
        self._relay = Relay(config.door.relay_pin, self.pins)
        self._door = Door(config.door.unlock_s)
        self._latch = Latch(self._door, self._relay, lambda: self._now)
        self.loop = Loop(networks, roster, config, self._latch)

    def play(
        self, frames: Iterable[Frame], watch: Callable[[Step], None] = lambda _: None
    ) -> Iterator[Event]:
        """Play to the end, and on until the door has relocked."""
        with self._relay:
            for number, frame in enumerate(frames):
                if number == 0:
                    yield StateChange(frame.t, self.loop.attempt.state)
                yield from self._relock_by(frame.t)
                self._now = frame.t
                step = self.loop.step(frame)
                watch(step)
                yield from step.events
            yield from self._relock_by(float("inf"))

    def _relock_by(self, t: float) -> list[Event]:
        """Stand in for the thread that relocks between frames."""
        relock_t = self._door.relock_t
        if relock_t is not None and relock_t <= t:
            self._now = relock_t
            self._latch.keep()
        return self._latch.take_changes()
