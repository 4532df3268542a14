"""`facelatch replay`."""

import sys
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import click

from facelatch.cli.events import print_event
from facelatch.cli.options import PATH
from facelatch.cli.output import json_option
from facelatch.devices.sources import open_recording
from facelatch.errors import FacelatchError
from facelatch.running.replay import Replay
from facelatch.store.config import Config, read_config
from facelatch.store.unit import Storage, Unit
from facelatch.terminal import note, printable
from facelatch.vision.observer import Networks
from facelatch_tools.cli.site import chosen_state, open_site, site_option, unit_option
from facelatch_tools.site.portraits import Portraits


def load_unit(site_folder: Path, state: Path | None) -> Unit:
    """A unit as it is stored, or one that bars nobody in the site and has the default config."""
    if state := chosen_state(site_folder, state):
        return Storage(state).unit()
    with open_site(site_folder) as site:
        pack = site.pack()
        return Unit(pack, site.roster(Portraits(pack)), Config())


@click.command(epilog="Example: facelatch replay front-door --site home")
@click.argument("recordings", nargs=-1, required=True)
@site_option
@unit_option
@click.option("--config", type=PATH, help="Use this config file.")
@click.option(
    "--at", type=click.DateTime(["%Y-%m-%d %H:%M"]), help="The door's time. [default: now]"
)
@json_option
def replay(
    recordings: tuple[str, ...],
    site_folder: Path,
    state: Path | None,
    config: Path | None,
    at: datetime | None,
    as_json: bool,
) -> None:
    """Play each recording at a fresh, locked door on mock pins. Nothing stored is changed.

    A denial is a result. The exit status is 1 if a recording could not be read.
    """
    unit = load_unit(site_folder, state)
    if config:
        unit = replace(unit, config=read_config(config))
    unix_s = at.replace(tzinfo=unit.roster.timezone).timestamp() if at else time.time()
    networks, all_read = Networks(unit.pack), True
    for recording in recordings:
        try:
            frames = open_recording(Path(recording))
            # Held back until the end, so that a broken recording gives no half result.
            events = list(Replay(networks, unit.roster, unit.config, unix_s).play(frames))
        except FacelatchError as error:
            note(f"Error: {error}")
            all_read = False
            continue
        if not as_json:
            click.echo(printable(recording))
        for event in events:
            print_event(event, recording, as_json=as_json)
    if not all_read:
        sys.exit(1)
