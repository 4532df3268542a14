"""`facelatch run`."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import click
from gpiozero.pins.mock import MockFactory

from facelatch import loop
from facelatch.cli.events import print_event
from facelatch.cli.options import PATH, state_option
from facelatch.cli.output import json_option, note
from facelatch.devices.realsense import camera_frames
from facelatch.devices.relay import Relay, on_a_board
from facelatch.devices.sources import open_recording
from facelatch.frame import Frame
from facelatch.store.unit import Unit
from facelatch.vision.observer import Networks


@click.command(epilog="Example: facelatch run --state /var/lib/facelatch")
@state_option
@click.option("--recording", type=PATH, help="Play this in real time, on mock pins.")
@json_option
def run(state: Path, recording: Path | None, as_json: bool) -> None:
    """Run the door: watch the camera and drive the relay."""
    # Python's own response to these signals would skip the clean-up that drops the relay.
    for number in signal.valid_signals() & {signal.SIGTERM, getattr(signal, "SIGHUP", None)}:
        signal.signal(number, lambda *_: sys.exit(0))
    unit = Unit.open(state)
    # A recording must never open a real door.
    real_pins = on_a_board() and recording is None
    with Relay(unit.config.door.relay_pin, None if real_pins else MockFactory()) as relay:
        networks = Networks(unit.pack)
        frames = _paced(open_recording(recording)) if recording else camera_frames()
        name = str(recording) if recording else None
        if not real_pins and not as_json:
            note("The relay is a mock pin.")
        loop.run(
            frames,
            networks,
            unit.roster,
            unit.config,
            relay,
            lambda event: print_event(event, name, as_json=as_json),
        )


def _paced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Give frames when a camera would, on the monotonic clock."""
    offset_s = None
    for frame in frames:
        offset_s = time.monotonic() - frame.t if offset_s is None else offset_s
        time.sleep(max(0, frame.t + offset_s - time.monotonic()))
        yield replace(frame, t=frame.t + offset_s)
