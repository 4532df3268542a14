"""`facelatch record`."""

from pathlib import Path

import click

from facelatch.cli.options import PATH, state_option
from facelatch.cli.output import json_option, result
from facelatch.devices.recording import write_recording
from facelatch.maintenance.own_camera import camera_for
from facelatch.store.unit import Storage


@click.command(epilog="Example: facelatch record front-door --seconds 8")
@click.argument("out", type=PATH)
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=5.0, show_default=True)
@state_option
@json_option
def record(out: Path, seconds: float, state: Path, as_json: bool) -> None:
    """Record the camera into the folder OUT. It will hold pictures of faces, unencrypted.

    The pictures are as the unit's camera gives them, so `camera.rotation` applies to them too.
    """
    wide = Storage(state).config().camera.on_its_side
    count = write_recording(out, camera_for(seconds, wide=wide))
    result({"recording": str(out), "frames": count}, f"Wrote {count} frames.", as_json=as_json)
