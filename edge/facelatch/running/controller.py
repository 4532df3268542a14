"""Holds the pins to what the core says. It never waits on the camera, a model or the disk."""

import threading
from collections.abc import Callable, Iterable

from facelatch.core.access import hours_denial_reason
from facelatch.core.door import Door
from facelatch.core.events import Event, Grant, LampChange, RelayChange
from facelatch.core.lamp import Lamp
from facelatch.core.lockout import Lockout, Strikes
from facelatch.core.signals import Cue, Signals
from facelatch.devices.wiring import Wiring
from facelatch.running.health import Clock, Health, Report
from facelatch.store.config import DoorConfig
from facelatch.store.roster import Roster

TrustedTime = Callable[[], float | None]

_RETRIGGER_EVERY_S = 0.2


class Controller:
    """Any thread may call it. `report` must not wait either."""

    def __init__(
        self,
        config: DoorConfig,
        wiring: Wiring,
        clock: Clock,
        trusted_time: TrustedTime,
        report: Report,
        strikes: Strikes | None = None,
    ) -> None:
        self.clock, self.trusted_time = clock, trusted_time
        self.door, self.lockout = Door(config.timing(), wiring.read()), Lockout(clock(), strikes)
        self.health = Health(clock, report)
        self.roster: Roster | None = None
        """It has the time zone and the holidays, so with none there are no open periods."""
        self.out_of_service = False
        self._wiring, self._report, self._open_spans = wiring, report, config.open_spans()
        self._signals, self._lock, self._shut = Signals(), threading.Lock(), False
        self._lamp, self._lamp_on = Lamp(), False
        self._relay_on = self._relay_stuck_at = False

    def handle(self, events: Iterable[Event]) -> None:
        """Take an attempt's events. This is the only way in by face."""
        with self._lock:
            now = self.clock()
            for event in events:
                self._report(event)
                self._signals.handle(now, event)
                for change in self.lockout.handle(now, event):
                    self._report(change)
                if isinstance(event, Grant) and self.roster:
                    self.door.grant(now, long=self.roster.rules_for(event.person).long_unlock)
        self.tick()

    def show(self, cue: Cue, for_s: float) -> None:
        with self._lock:
            self._signals.flash(self.clock(), cue, for_s)

    def someone_is_near(self, *, dark: bool) -> None:
        with self._lock:
            self._lamp.someone_is_near(self.clock(), dark=dark)

    def tick(self) -> None:
        with self._lock:
            if self._shut:
                return
            now, wiring = self.clock(), self._wiring
            events = self.door.update(now, wiring.read(), open_period=self._in_open_period())
            events += self._drive_relay(now, on=self.door.released)
            beat = now % _RETRIGGER_EVERY_S < _RETRIGGER_EVERY_S / 2
            wiring.set("retrigger", on=self.door.released and beat)
            events += self.lockout.update(now)
            if self._lamp_on != (lamp_on := self._lamp.is_on(now)):
                self._lamp_on = lamp_on
                wiring.set("lamp", on=lamp_on)
                events.append(LampChange(now, lamp_on))
            for name, on in vars(self._signals.lights(now, self._standing_cue())).items():
                wiring.set(name, on=on)
            for event in events:
                self._report(event)

    def shut(self) -> None:
        """Drop the relay for good: a thread that wakes later cannot raise it again."""
        with self._lock:
            self._shut = True
            for event in self._drive_relay(self.clock(), on=False):
                self._report(event)

    def _drive_relay(self, now: float, *, on: bool) -> list[Event]:
        self._wiring.set("relay", on=on)
        reads_on = self._wiring.is_on("relay")
        if reads_on != on:
            self._relay_stuck_at = reads_on
            trouble = f"Its pin reads {'on' if reads_on else 'off'} whatever it is set to."
            self.health.set("relay", f"{trouble} Check it for a short.")
        elif on != self._relay_stuck_at:  # reading what it is stuck at proves nothing
            self.health.set("relay", None)
        changed, self._relay_on = on != self._relay_on, on
        return [RelayChange(now, reads_on)] if changed else []

    def _in_open_period(self) -> bool:
        roster = self.roster
        if not (self._open_spans and roster and (now := roster.wall_time(self.trusted_time()))):
            return False
        return hours_denial_reason(self._open_spans, now, roster.holidays) is None

    def _standing_cue(self) -> Cue | None:
        conditions = {
            Cue.ALARM: bool(self.door.alarms),
            Cue.OPEN: self.door.released,
            Cue.PAUSED: self.lockout.active,
            Cue.OUT_OF_SERVICE: self.out_of_service,
        }
        return next((cue for cue, holds in conditions.items() if holds), None)
