"""`facelatch init` and `provision`, and how every command opens a site."""

import os
import sys
from pathlib import Path

import click
import platformdirs

from facelatch.cli.options import PATH, state_option
from facelatch.cli.output import json_option, result
from facelatch.errors import FacelatchError
from facelatch.store import unit
from facelatch_tools.packs.build import default_pack
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.site import Site

site_option = click.option(
    "--site",
    "site_folder",
    type=PATH,
    default=lambda: platformdirs.user_data_path("facelatch") / "site",
    show_default="the platform's folder for data",
    help="The administrator's workspace.",
)


def open_site(folder: Path) -> Site:
    if not Site.exists(folder):
        raise FacelatchError(f"{folder} is not a site. Make one with `facelatch init`.")
    return Site(folder, _passphrase(new=False))


def _passphrase(*, new: bool) -> str:
    if passphrase := os.environ.get("FACELATCH_PASSPHRASE"):
        return passphrase
    if not sys.stdin.isatty():
        raise FacelatchError("A site needs its passphrase. Set FACELATCH_PASSPHRASE.")
    return str(click.prompt("Site passphrase", hide_input=True, confirmation_prompt=new, err=True))


@click.command(epilog="Example: facelatch init --site home")
@site_option
@json_option
def init(site_folder: Path, as_json: bool) -> None:
    """Make a site, encrypted under a passphrase. A lost passphrase cannot be recovered."""
    Site.create(site_folder, _passphrase(new=True))
    text = f"Made a site in {site_folder}. Add people with `facelatch enroll`."
    result({"site": str(site_folder)}, text, as_json=as_json)


@click.command(epilog="Example: facelatch provision --site home --state /var/lib/facelatch")
@site_option
@state_option
@json_option
def provision(site_folder: Path, state: Path, as_json: bool) -> None:
    """Give a unit the site's templates and the model pack. Restart `run` afterwards."""
    with open_site(site_folder) as site:
        pack = default_pack()
        roster = site.roster(Portraits(pack))
    unit.provision(state, pack, roster)
    text = f"The roster in {state} now has {len(roster.names)} enrolled."
    result({"state": str(state), "people": len(roster.names)}, text, as_json=as_json)
