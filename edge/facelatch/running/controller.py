"""Owns the door and its pins. One thread calls it, and never waits on a camera, model or disk."""

from collections.abc import Callable
from dataclasses import replace

from facelatch.core.access import hours_denial_reason
from facelatch.core.authorize import authorize
from facelatch.core.door import Door
from facelatch.core.events import Denial, Event, Grant, HealthChange, LampChange, RelayChange
from facelatch.core.lamp import Lamp
from facelatch.core.lockout import Lockout, Strikes
from facelatch.core.policy import Policy
from facelatch.core.signals import Cue, Signals
from facelatch.devices.wiring import Wiring
from facelatch.running.health import Clock, Health, Report
from facelatch.running.inbox import Flash, Inbox, Message, Request, SomeoneIsNear, Status
from facelatch.store.config import DoorConfig

TrustedTime = Callable[[], float | None]

_RETRIGGER_EVERY_S = 0.2
_STOPS_FACES = {"camera", "roster", "models"}


class Controller:
    def __init__(
        self,
        config: DoorConfig,
        wiring: Wiring,
        inbox: Inbox,
        clock: Clock,
        trusted_time: TrustedTime,
        report: Report,
        strikes: Strikes | None = None,
    ) -> None:
        """`report` must not wait either."""
        self._wiring, self._inbox, self._report = wiring, inbox, report
        self._clock, self._trusted_time = clock, trusted_time
        self._door, self._lockout = Door(config.timing(), wiring.read()), Lockout(clock(), strikes)
        self._policy, self._open_spans = Policy(), config.open_spans()
        self._signals, self._lamp = Signals(), Lamp()
        self._health = Health(clock, self._announce)
        self._troubles: dict[str, str] = {}
        self._lamp_on = self._relay_on = self._relay_stuck_at = False
        self._publish()

    def tick(self, wait_s: float = 0) -> None:
        """Take any messages, waiting that long for the first. Then read and set the pins."""
        for message in self._inbox.take(wait_s):
            self._handle(message)
        now, wiring, door = self._clock(), self._wiring, self._door
        events = door.update(now, wiring.read(), open_period=self._in_open_period())
        events += self._drive_relay(now, on=door.released)
        beat = now % _RETRIGGER_EVERY_S < _RETRIGGER_EVERY_S / 2
        wiring.set("retrigger", on=door.released and beat)
        events += self._lockout.update(now)
        if self._lamp_on != (lamp_on := self._lamp.is_on(now)):
            self._lamp_on = lamp_on
            wiring.set("lamp", on=lamp_on)
            events.append(LampChange(now, lamp_on))
        for name, on in vars(self._signals.lights(now, self._standing_cue())).items():
            wiring.set(name, on=on)
        for event in events:
            self._report(event)
        self._publish()

    def shut(self) -> None:
        """Drop the relay, and report what events are waiting. Nothing is granted after this."""
        for event in self._drive_relay(self._clock(), on=False):
            self._report(event)
        for message in self._inbox.take(0):
            if isinstance(message, Event):
                self._announce(message)
        self._publish()

    def _handle(self, message: Message) -> None:
        now = self._clock()
        match message:
            case Request(proof=proof):
                decision = authorize(proof, self._policy, now, self._trusted_time())
                if isinstance(decision, Grant):
                    self._door.grant(now, long=self._policy.rules[decision.person_id].long_unlock)
                self._announce(decision)
                message.granted.set_result(isinstance(decision, Grant))
            case Policy():
                self._policy = message
            case Flash():
                self._signals.flash(now, message.cue, message.for_s)
            case SomeoneIsNear():
                self._lamp.someone_is_near(now, dark=message.dark)
            case Event():
                self._announce(message)

    def _announce(self, event: Event) -> None:
        now = self._clock()
        if isinstance(event, Denial) and event.nearest_id:
            event = replace(event, nearest=self._policy.name(event.nearest_id))
        elif isinstance(event, HealthChange):
            troubles = self._troubles | {event.part: event.trouble}
            self._troubles = {part: trouble for part, trouble in troubles.items() if trouble}
        self._signals.handle(now, event)
        for each in event, *self._lockout.handle(now, event):
            self._report(each)

    def _publish(self) -> None:
        door, lockout = self._door, self._lockout
        self._inbox.status = Status(
            self._relay_on,
            door.relock_t,
            lockout.active,
            lockout.strikes,
            door.alarms,
            len(self._policy.rules),
            self._troubles,
        )

    def _drive_relay(self, now: float, *, on: bool) -> list[Event]:
        self._wiring.set("relay", on=on)
        reads_on = self._wiring.is_on("relay")
        if reads_on != on:
            self._relay_stuck_at = reads_on
            trouble = f"Its pin reads {'on' if reads_on else 'off'} whatever it is set to."
            self._health.set("relay", f"{trouble} Check it for a short.")
        elif on != self._relay_stuck_at:  # reading what it is stuck at proves nothing
            self._health.set("relay", None)
        changed, self._relay_on = on != self._relay_on, on
        return [RelayChange(now, reads_on)] if changed else []

    def _in_open_period(self) -> bool:
        """The policy has the time zone and the holidays, so with none there are no open periods."""
        if not (self._open_spans and (now := self._policy.wall_time(self._trusted_time()))):
            return False
        return hours_denial_reason(self._open_spans, now, self._policy.holidays) is None

    def _standing_cue(self) -> Cue | None:
        conditions = {
            Cue.ALARM: bool(self._door.alarms),
            Cue.OPEN: self._door.released,
            Cue.PAUSED: self._lockout.active,
            Cue.OUT_OF_SERVICE: not _STOPS_FACES.isdisjoint(self._troubles),
        }
        return next((cue for cue, holds in conditions.items() if holds), None)
