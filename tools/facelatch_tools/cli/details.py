"""`facelatch add`, `edit` and `holidays`."""

import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import click

from facelatch.cli.output import json_option, result
from facelatch.errors import FacelatchError
from facelatch_tools.cli.doors import note_who_could_still_get_in
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.site.people.fields import FIELDS, parse_date, read_changes
from facelatch_tools.site.people.people import Changes
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.status import still_admitted_at
from facelatch_tools.site.wording import person_line, person_row

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "--number": 'Their staff number, or "none".',
    "--card": 'Add a card, like 0009487621 or 144,50437. "ask" reads it from a USB reader, '
    'and "none" revokes them all.',
    "--revoke-card": "The number of a card that is lost. Their others still work.",
    "--pin": '4 to 12 digits, "none", or "ask", which keeps it out of the shell\'s history.',
    "--duress-pin": "A second PIN that opens as usual, and raises a silent alarm.",
    "--groups": 'Group names with commas between, or "none".',
    "--doors": 'Doors beside their groups\': names with commas between, "all" or "none".',
    "--hours": 'Like "Mon-Fri 08:00-18:00; Sat 22:00-06:00", a schedule\'s name, or "all".',
    "--needs": 'Proofs that they must give at every door, like "pin", or "none".',
    "--twin-of": 'Someone whose face cannot be told from theirs, or "none".',
    "--in-lockdown": "yes for someone who may come in during a lockdown.",
    "--start": 'The first day, with a time at the door if need be, or "none".',
    "--end": 'The last day, or a time at the door like "2027-03-31 16:00", or "none".',
    "--suspended": "yes or no.",
    "--long-unlock": "yes for someone who needs longer to get through the door.",
    "--action": "blink, or smile or open_mouth for someone who cannot blink.",
    "--consent": 'given, refused or "not recorded", and any note after a colon. Refused erases '
    "their face.",
}


def detail_options(command: F) -> F:
    for name, help_ in reversed(_OPTIONS.items()):
        command = click.option(name, help=help_, multiple=name.endswith("card"))(command)
    return command


def changes_from(site: Site, who: str, options: Mapping[str, Any]) -> Changes:
    given = {}
    for field in FIELDS:
        if (value := options.get(field)) not in (None, ()):
            given[field] = ";".join(value) if isinstance(value, tuple) else str(value)
    for field in "card", "pin", "duress_pin":
        if given.get(field) == "ask":
            given[field] = _ask_for(field)
    return read_changes(site, who, given)


def _ask_for(field: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline(99)
    if field == "card":
        typed = click.prompt("Present the card", err=True).strip()
        return str(typed.zfill(10) if typed.isdigit() else typed)
    prompt = "PIN" if field == "pin" else "Duress PIN"
    return str(click.prompt(prompt, hide_input=True, confirmation_prompt=True, err=True))


@click.command(epilog='Example: facelatch add "Grace Hopper" --card 0009487621 --consent refused')
@click.argument("who", metavar="NAME")
@detail_options
@site_option
@json_option
def add(who: str, site_folder: Path, as_json: bool, **options: str | None) -> None:
    """Add a person with no photo. Someone who shares a name needs a --number."""
    with open_site(site_folder) as site:
        changes = changes_from(site, who, options)
        with site.vault.transaction():
            if site.people.find(who) and not changes.get("number"):
                raise FacelatchError(f"{who} is already enrolled. For a namesake, add --number.")
            person = site.people.add(who, changes)
        print_people(site, [person], as_json)


@click.command(epilog='Example: facelatch edit "Grace Hopper" --hours "Mon-Fri 08:00-18:00"')
@click.argument("who")
@click.option("--name", help="A new name.")
@detail_options
@site_option
@json_option
def edit(who: str, site_folder: Path, as_json: bool, **options: str | None) -> None:
    """Change someone's details. Doors learn of it at their next sync.

    WHO is a name, or a staff number or id where names collide.
    """
    with open_site(site_folder) as site:
        person = site.people.change(who, changes_from(site, who, options))
        print_people(site, [person], as_json)


@click.command(epilog="Example: facelatch holidays --add 2027-01-01 --add 2027-05-01")
@click.option("--add", type=parse_date, multiple=True, metavar="DATE")
@click.option("--remove", type=parse_date, multiple=True, metavar="DATE")
@site_option
@json_option
def holidays(
    add: tuple[date, ...], remove: tuple[date, ...], site_folder: Path, as_json: bool
) -> None:
    """List or change the days on which weekly hours and open periods do not apply."""
    with open_site(site_folder) as site:
        if add or remove:
            site.change_holidays(add, remove)
            note_who_could_still_get_in(site)
        days = site.settings.holidays
    for day in sorted(days):
        result({"holiday": day.isoformat()}, f"{day} {day:%A}", as_json=as_json)


def print_people(site: Site, people: Iterable[Person], as_json: bool) -> None:
    people, names = list(people), site.names()
    admitted_at = still_admitted_at(site, people)
    for person in people:
        doors = admitted_at[person.id]
        text = f"{site.people.label(person.id)}: {person_line(person, names)}"
        row = person_row(person, names) | {"still_admitted_at": doors}
        result(row, f"{text}.{still_admitted(doors)}" if doors else text, as_json=as_json)


def still_admitted(doors: list[str]) -> str:
    where = ", ".join(doors)
    return f" They can still get in at {where}: write a stick, sync it and read it." * bool(doors)
