"""`facelatch record`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from facelatch.cli.options import PATH
from facelatch.cli.output import json_option, note, result
from facelatch.devices.realsense import D435
from facelatch.devices.recording import write_recording
from facelatch.frame import Frame


@click.command(epilog="Example: facelatch record front-door --seconds 8")
@click.argument("out", type=PATH)
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=5.0, show_default=True)
@json_option
def record(out: Path, seconds: float, as_json: bool) -> None:
    """Record the camera into the folder OUT. It will hold pictures of faces, unencrypted."""
    count = write_recording(out, camera_for(seconds))
    result({"recording": str(out), "frames": count}, f"Wrote {count} frames.", as_json=as_json)


def camera_for(seconds: float) -> Iterator[Frame]:
    with closing(D435().frames()) as frames:
        first = next(frames)
        note(f"Recording for {seconds:g} s.")
        yield first
        for frame in frames:
            if frame.t - first.t > seconds:
                return
            yield frame
