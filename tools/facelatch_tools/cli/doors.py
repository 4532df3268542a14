"""`facelatch doors` and `stick`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click
import tzlocal
from msgspec.structs import replace

from facelatch.cli.options import PATH
from facelatch.cli.output import json_option, result
from facelatch.terminal import note
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.site.courier import Courier
from facelatch_tools.site.doors import Doors, checked_timezone
from facelatch_tools.site.site import Site


@click.group(epilog="Example: facelatch doors add Front")
def doors() -> None:
    """Register the site's doors."""


@doors.command(epilog="Example: facelatch doors add Front --timezone Europe/Istanbul")
@click.argument("name")
@click.option("--timezone", help="The door's own. [default: this machine's]")
@click.option("--again", is_flag=True, help="Give an existing door a new code, for a new unit.")
@site_option
@json_option
def add(name: str, timezone: str | None, again: bool, site_folder: Path, as_json: bool) -> None:
    """Add a door, and show the code that pairs its unit. The code is shown only this once."""
    with open_site(site_folder) as site:
        registry = Doors(site)
        old = registry.find(name)
        timezone = timezone or (old.timezone if old else tzlocal.get_localzone_name() or "UTC")
        code = registry.add(name, timezone, again=again)
    text = f"The pairing code for {name} ({timezone}) is {code}. Carry it apart from the stick."
    result({"door": name, "timezone": timezone, "code": code}, text, as_json=as_json)


@doors.command("list", epilog="Example: facelatch doors list")
@site_option
@json_option
def list_(site_folder: Path, as_json: bool) -> None:
    """Show where each door stood at its last receipt."""
    with open_site(site_folder) as site:
        _print_statuses(site, as_json)


@doors.command("edit", epilog="Example: facelatch doors edit Front --timezone Europe/Istanbul")
@click.argument("name")
@click.option("--timezone", help="The door's own.")
@click.option("--clear-log-warning", is_flag=True, help="Once a break in its log is explained.")
@site_option
@json_option
def edit(
    name: str, timezone: str | None, clear_log_warning: bool, site_folder: Path, as_json: bool
) -> None:
    """Change a door."""
    with open_site(site_folder) as site:
        with site.vault.transaction():
            door = Doors(site).named(name)
            door = replace(door, timezone=checked_timezone(timezone or door.timezone))
            Doors(site).store(replace(door, log_trouble=None) if clear_log_warning else door)
        _print_statuses(site, as_json)


@doors.command(epilog="Example: facelatch doors remove Front")
@click.argument("name")
@site_option
@json_option
def remove(name: str, site_folder: Path, as_json: bool) -> None:
    """Stop writing rosters for a door."""
    with open_site(site_folder) as site:
        name = Doors(site).remove(name).name
    text = f"Removed {name}. Its unit lets its people in until `facelatch unit reset` is run on it."
    result({"door": name}, text, as_json=as_json)


@click.group(epilog="Example: facelatch stick write /media/stick")
def stick() -> None:
    """Carry the site to its doors, and their logs back. A stick is any folder."""


@stick.command(epilog="Example: facelatch stick write /media/stick")
@click.argument("folder", type=PATH)
@site_option
@json_option
def write(folder: Path, site_folder: Path, as_json: bool) -> None:
    """Write all that the doors need. Receipts are read first, and other files are left alone."""
    with open_site(site_folder) as site:
        folder.mkdir(exist_ok=True)
        written, warnings = Courier(site, folder).write()
    for warning in warnings:
        note(warning)
    for door, people in written.items():
        result({"door": door, "people": people}, f"{door}: {people} enrolled.", as_json=as_json)


@stick.command(epilog="Example: facelatch stick read /media/stick")
@click.argument("folder", type=PATH)
@site_option
@json_option
def read(folder: Path, site_folder: Path, as_json: bool) -> None:
    """Collect the doors' receipts and logs, and show where each door stands."""
    with open_site(site_folder) as site:
        refusals = Courier(site, folder).read()
        _print_statuses(site, as_json)
    for refusal in refusals:
        note(f"Error: {refusal}")
    if refusals:
        sys.exit(1)


def _print_statuses(site: Site, as_json: bool) -> None:
    for status in Doors(site).statuses():
        result(asdict(status), str(status), as_json=as_json)
