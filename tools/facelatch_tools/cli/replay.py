"""`facelatch replay`."""

import sys
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from facelatch.cli.events import print_event
from facelatch.cli.options import PATH
from facelatch.cli.output import json_option, note, printable
from facelatch.devices.sources import open_recording
from facelatch.errors import FacelatchError
from facelatch.loop import Replay
from facelatch.store.config import Config, read_config
from facelatch.store.unit import Unit
from facelatch.vision.observer import Networks
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.packs.build import default_pack
from facelatch_tools.site.portraits import Portraits

unit_option = click.option("--state", type=PATH, help="Play this unit's door, not the site's.")


def site_was_given() -> bool:
    source = click.get_current_context().get_parameter_source("site_folder")
    return source is not ParameterSource.DEFAULT


def load_unit(site_folder: Path, state: Path | None) -> Unit:
    """A unit as it is stored, or one that has the whole site and the default config."""
    if state and site_was_given():
        raise click.UsageError("Give --site or --state, not both.")
    if state:
        return Unit.open(state)
    with open_site(site_folder) as site:
        pack = default_pack()
        return Unit(pack, site.roster(Portraits(pack)), Config())


@click.command(epilog="Example: facelatch replay front-door --site home")
@click.argument("recordings", nargs=-1, required=True)
@site_option
@unit_option
@click.option("--config", type=PATH, help="Use this config file.")
@json_option
def replay(
    recordings: tuple[str, ...],
    site_folder: Path,
    state: Path | None,
    config: Path | None,
    as_json: bool,
) -> None:
    """Play each recording at a fresh, locked door on mock pins. Nothing stored is changed.

    A denial is a result. The exit status is 1 if a recording could not be read.
    """
    unit = load_unit(site_folder, state)
    if config:
        unit = replace(unit, config=read_config(config))
    networks, all_read = Networks(unit.pack), True
    for recording in recordings:
        try:
            frames = open_recording(Path(recording))
            # Held back until the end, so that a broken recording gives no half result.
            events = list(Replay(networks, unit.roster, unit.config).play(frames))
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
