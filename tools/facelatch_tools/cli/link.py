"""`facelatch sync`, and the commands to a door: `unlock` and `lockdown`."""

import os
from pathlib import Path
from typing import IO, Any

import click
from msgspec.structs import replace

from facelatch.cli.options import open_storage, usual_state
from facelatch.cli.output import json_option, result
from facelatch.core.door.commands import Action
from facelatch.devices import status_socket
from facelatch.errors import FacelatchError
from facelatch.maintenance.journal import journal
from facelatch.store.config import Broker
from facelatch.store.door_notes import DoorNotes
from facelatch.terminal import note
from facelatch_tools.cli.doors import print_statuses
from facelatch_tools.cli.site import open_site, site_option, site_was_given, unit_option
from facelatch_tools.site.sync.link_sync import WAIT_S, LinkSync, saved_broker, send_command

_door_option = click.option("--door", help="At the site: send it over the link to this door.")


@click.command(epilog="Example: facelatch sync --broker mqtts://broker.lan --site office")
@click.option("--broker", "url", metavar="URL", help="It is remembered, with what goes with it.")
@click.option("--ca-file", type=click.File(errors="replace"), help="Its own certificate authority.")
@click.option("--allow-plain", is_flag=True, help="Accept mqtt:// to another machine.")
@click.option(
    "--wait",
    "wait_s",
    type=click.FloatRange(0),
    default=WAIT_S,
    help="Seconds for a door to answer.",
)
@site_option
@json_option
def sync(
    url: str | None,
    ca_file: IO[str] | None,
    allow_plain: bool,
    wait_s: float,
    site_folder: Path,
    as_json: bool,
) -> None:
    """Send the doors every change over the link, wait for their answers, and collect their logs.

    The account is "site", unless the URL names one. FACELATCH_BROKER_PASSWORD gives its password.
    """
    with open_site(site_folder) as site:
        saved = site.settings.broker
        broker = (
            Broker(url, "site") if url and not (saved and saved.url == url) else saved_broker(site)
        )
        broker = replace(
            broker,
            password=os.environ.get("FACELATCH_BROKER_PASSWORD") or broker.password,
            authority=ca_file.read() if ca_file else broker.authority,
            allow_plain=allow_plain or broker.allow_plain,
        )
        outcome = LinkSync(site, broker, wait_s).sync()
        for line in *outcome.recovered, *outcome.warnings:
            note(line)
        print_statuses(site, as_json)
    if outcome.failure:
        raise outcome.failure


@click.command(epilog="Example: sudo facelatch unlock")
@_door_option
@site_option
@unit_option
@json_option
def unlock(door: str | None, site_folder: Path, state: Path | None, as_json: bool) -> None:
    """Unlock once, for the usual time. On a unit, only root may. It is refused in a lockdown."""
    if not _sent_by_the_site(Action.UNLOCK, door, site_folder, state):
        _require_obeyed(status_socket.ask(state or usual_state(), Action.UNLOCK))
    result({"unlocked": True}, "Unlocked.", as_json=as_json)


@click.command(epilog="Example: sudo facelatch lockdown on")
@click.argument("switch", type=click.Choice(["on", "off"]))
@_door_option
@site_option
@unit_option
@json_option
def lockdown(
    switch: str, door: str | None, site_folder: Path, state: Path | None, as_json: bool
) -> None:
    """End open periods, and admit only those marked for a lockdown. Exit and fire still work."""
    action, active = Action(f"lockdown-{switch}"), switch == "on"
    if not _sent_by_the_site(action, door, site_folder, state):
        if not (state := state or usual_state()).is_dir():
            raise FacelatchError(f"{state} is not a unit's storage. Check --state.")
        storage = open_storage(state)
        if (answer := status_socket.ask(state, action)) is None:
            DoorNotes(state).keep_lockdown(active=active)
            journal(storage, "lockdown", f"active={active}, source=command")
            answer = status_socket.ask(state, action)  # in case the door was starting just then
        if answer:
            _require_obeyed(answer)
    result({"lockdown": active}, f"The lockdown is {switch}.", as_json=as_json)


def _sent_by_the_site(action: Action, door: str | None, folder: Path, state: Path | None) -> bool:
    if (door and state) or (site_was_given() and not door):
        raise click.UsageError("Give --door at a site, or --state on a unit.")
    if door:
        with open_site(folder) as site:
            send_command(site, saved_broker(site), site.doors.one(door), action)
    return bool(door)


def _require_obeyed(answer: dict[str, Any] | None) -> None:
    if answer is None:
        raise FacelatchError("No door answers. Check that it is running, and use sudo.")
    if answer["refusal"]:
        raise FacelatchError(f"The door refused, as {answer['refusal']}.")
