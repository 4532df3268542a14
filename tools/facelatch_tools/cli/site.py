"""`facelatch init`, `backup`, `restore` and `passphrase`, and how every command opens a site."""

import os
import sys
from pathlib import Path

import click
import platformdirs
from click.core import ParameterSource

from facelatch.cli.options import PATH, usual_state
from facelatch.cli.output import json_option, result
from facelatch.errors import FacelatchError
from facelatch_tools.site import backup as backups
from facelatch_tools.site.site import Site

site_option = click.option(
    "--site",
    "site_folder",
    type=PATH,
    default=lambda: platformdirs.user_data_path("facelatch") / "site",
    show_default="the platform's folder for data",
    help="The administrator's workspace.",
)

unit_option = click.option("--state", type=PATH, help="A unit's storage, in place of a site.")


def site_was_given() -> bool:
    source = click.get_current_context().get_parameter_source("site_folder")
    return source is not ParameterSource.DEFAULT


def chosen_state(site_folder: Path, state: Path | None) -> Path | None:
    """For a command that takes either. Given neither, on a machine with no site, it is the unit."""
    if state and site_was_given():
        raise click.UsageError("Give --site or --state, not both.")
    if state or site_was_given() or Site.exists(site_folder):
        return state
    return usual_state() if usual_state().exists() else None


def open_site(folder: Path) -> Site:
    if not Site.exists(folder):
        raise FacelatchError(f"{folder} is not a site. Make one with `facelatch init`.")
    return Site(folder, _passphrase(new=False))


def _passphrase(*, new: bool, variable: str = "FACELATCH_PASSPHRASE") -> str:
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise FacelatchError(f"A passphrase is needed. Set {variable}.")
    prompt = "New passphrase" if new else "Passphrase"
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=new, err=True))


@click.command(epilog="Example: facelatch init --site home")
@site_option
@json_option
def init(site_folder: Path, as_json: bool) -> None:
    """Make a site, encrypted under a passphrase. A lost passphrase cannot be recovered."""
    Site.create(site_folder, _passphrase(new=True))
    text = f"Made a site in {site_folder}. Add people with `facelatch enroll`."
    result({"site": str(site_folder)}, text, as_json=as_json)


@click.command(epilog="Example: facelatch backup office-2027-03.backup --site office")
@click.argument("file", type=PATH)
@site_option
@json_option
def backup(file: Path, site_folder: Path, as_json: bool) -> None:
    """Copy the site to FILE, which opens with today's passphrase."""
    with open_site(site_folder) as site:
        backups.back_up(site, file)
    result({"file": str(file)}, f"Wrote {file}.", as_json=as_json)


@click.command(epilog="Example: facelatch restore office-2027-03.backup --site office")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@site_option
@json_option
def restore(file: Path, site_folder: Path, as_json: bool) -> None:
    """Make a site, in a new folder, from a backup."""
    backups.restore(file, site_folder, _passphrase(new=False))
    text = "Restored. Write a stick, sync every door and read it, to learn what has changed since."
    result({"site": str(site_folder)}, text, as_json=as_json)


@click.command(epilog="Example: facelatch passphrase --site office")
@site_option
@json_option
def passphrase(site_folder: Path, as_json: bool) -> None:
    """Change the site's passphrase. FACELATCH_NEW_PASSPHRASE gives the new one without a prompt."""
    with open_site(site_folder) as site:
        site.vault.change_passphrase(_passphrase(new=True, variable="FACELATCH_NEW_PASSPHRASE"))
    result({"site": str(site_folder)}, "Changed. Backups keep the old one.", as_json=as_json)
