"""Takes one frame through vision and the attempt, and tells the controller what came of it."""

from dataclasses import dataclass, field
from random import Random

from facelatch.core.attempt import Attempt
from facelatch.core.challenge import Challenges
from facelatch.core.events import Event, Fault, StateChange
from facelatch.core.observations import Match, Observation
from facelatch.frame import Frame
from facelatch.running.controller import Controller
from facelatch.store.config import Config
from facelatch.store.roster import Roster
from facelatch.vision.matcher import Matcher
from facelatch.vision.observer import Networks, Observer
from facelatch.vision.presence import Newcomer, is_dark

MAX_FRAME_AGE_S = 3.0  # a decision that took longer is about someone who may have gone
_SAME_FAULT_EVERY_S = 60.0


@dataclass
class Step:
    """For those who show or explain what happened."""

    frame: Frame
    seen: Observation
    events: list[Event] = field(default_factory=list)
    matches: dict[float, Match] = field(default_factory=dict)
    """By the time of the frame that was matched. The last is from midway through the action."""
    fault: str | None = None


class FacePipeline:
    def __init__(
        self,
        networks: Networks,
        roster: Roster,
        config: Config,
        controller: Controller,
        random: Random,
    ) -> None:
        """`random` times the expression challenge."""
        self._matcher, self._controller = Matcher(networks.pack, roster), controller
        self._reported_fault = Fault(0, "")
        self._newcomer = Newcomer() if config.pins.lamp else None
        actions = {name: rules.action for name, rules in roster.rules.items() if rules.action}
        self.attempt = Attempt(
            self._matcher.thresholds,
            lambda name: roster.denial_reason(name, controller.trusted_time()),
            Challenges(random.random, config.door.expressions(), actions),
        )
        self.observer = Observer(networks, config.vision.detector, lambda e: controller.handle([e]))
        controller.roster = roster
        controller.handle([StateChange(controller.clock(), self.attempt.state)])

    def step(self, frame: Frame) -> Step:
        self._controller.tick()
        step = Step(frame, Observation(frame.t))
        try:
            if not self._controller.lockout.active:
                self._look(step)
            if self._newcomer and self._newcomer.is_near(frame):
                self._controller.someone_is_near(dark=is_dark(frame, step.seen.face))
        except Exception as error:  # noqa: BLE001  Whatever broke, the answer is no.
            step.fault, last = f"{type(error).__name__}: {error}", self._reported_fault
            if step.fault != last.cause or frame.t - last.t > _SAME_FAULT_EVERY_S:
                self._reported_fault = Fault(frame.t, step.fault)
                step.events.append(self._reported_fault)
            step.events += self.attempt.fail()
        if step.events:
            self._controller.handle(step.events)
        return step

    def end_visit(self) -> None:
        self._controller.handle(self.attempt.end_visit())

    def _look(self, step: Step) -> None:
        attempt, controller = self.attempt, self._controller
        step.seen = self.observer.observe(step.frame, attempt.needs)
        step.events += attempt.observe(step.seen, unlocked=controller.door.relock_t is not None)
        if match_frames := attempt.match_frames:
            times = (*match_frames.named, match_frames.midway)
            matches = self._matcher.match([self.observer.crops.embedding(t) for t in times])
            step.matches = dict(zip(times, matches, strict=True))
            if not controller.clock() - step.frame.t <= MAX_FRAME_AGE_S:
                raise TimeoutError("the frame was stale by the time it was matched")
            step.events += attempt.recognize(matches[:-1], matches[-1])
        elif attempt.wants_a_guess and step.seen.face:
            attempt.guess(self._matcher.match([self.observer.crops.embedding(step.frame.t)])[0])
        else:
            self.observer.crops.get_ready(attempt.frames_to_embed_early)
