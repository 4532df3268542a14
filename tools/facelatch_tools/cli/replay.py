"""`facelatch replay`."""

import sys
import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import click
import tzlocal

from facelatch.cli.events import print_event
from facelatch.cli.options import PATH
from facelatch.cli.output import json_option
from facelatch.devices.sources import open_recording
from facelatch.errors import FacelatchError
from facelatch.running.replay import Replay
from facelatch.store.config import Config, read_config
from facelatch.store.unit import Setup, Storage
from facelatch.terminal import note, printable
from facelatch.vision.observer import Networks
from facelatch_tools.cli.site import chosen_state, open_site, site_option, unit_option
from facelatch_tools.cli.why import at_option
from facelatch_tools.site.plans import setup_for
from facelatch_tools.site.records import name_key

door_option = click.option("--door", help="With --site, the door whose rules apply.")


@dataclass(frozen=True)
class MockDoor:
    """A door to play recordings at."""

    name: str
    setup: Setup
    config: Config
    unix_s: float

    @property
    def rules_in_force(self) -> str:
        now = self.setup.policy.wall_time(self.unix_s)
        when = f"at {now:%a %Y-%m-%d %H:%M %Z}" if now else "with no clock"
        return f"The rules are those of {self.name}, {when}."

    def replay(self, networks: Networks) -> Replay:
        return Replay(networks, self.setup.roster, self.config, self.setup.policy, self.unix_s)


def load_door(
    site_folder: Path, state: Path | None, door: str | None = None, at: datetime | None = None
) -> MockDoor:
    """A unit as it is stored, or one of the site's doors as it would be after a sync."""
    if state := chosen_state(site_folder, state):
        storage = Storage(state)
        setup, config, name = storage.setup(), storage.config(), storage.door_name()
        setup.required_pack().verified()
        if door and name_key(door) != name_key(name):
            raise FacelatchError(f"This unit is {name}, and not {door}. Leave out --door.")
    else:
        with open_site(site_folder) as site:
            doors = [site.doors.one(door)] if door else site.doors.all()
            chosen, zones = doors[0] if len(doors) == 1 else None, {each.timezone for each in doors}
            if len(zones) > 1:
                raise FacelatchError("The site's doors are in different time zones. Give --door.")
            zone = zones.pop() if zones else tzlocal.get_localzone_name() or "UTC"
            setup, config = setup_for(site, chosen, zone), Config()
            name = chosen.name if chosen else "any of a person's doors"
    unix_s = at.replace(tzinfo=setup.policy.timezone).timestamp() if at else time.time()
    return MockDoor(name, setup, config, unix_s)


@click.command(epilog="Example: facelatch replay front-door --site home")
@click.argument("recordings", nargs=-1, required=True)
@site_option
@unit_option
@click.option("--config", type=PATH, help="Use this config file.")
@door_option
@at_option
@json_option
def replay(
    recordings: tuple[str, ...],
    site_folder: Path,
    state: Path | None,
    config: Path | None,
    door: str | None,
    at: datetime | None,
    as_json: bool,
) -> None:
    """Play each recording at a fresh, locked door on mock pins. Nothing stored is changed.

    A denial is a result. The exit status is 1 if a recording could not be read.
    """
    mock = load_door(site_folder, state, door, at)
    if config:
        mock = replace(mock, config=read_config(config))
    networks, all_read = Networks(mock.setup.required_pack()), True
    if not as_json:
        click.echo(printable(mock.rules_in_force))
    for recording in recordings:
        try:
            frames = open_recording(Path(recording))
            # Held back until the end, so that a broken recording gives no half result.
            events = list(mock.replay(networks).play(frames))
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
