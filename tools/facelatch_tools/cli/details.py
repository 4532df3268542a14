"""`facelatch edit`, `details` and `holidays`."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

import click

from facelatch.cli.output import json_option, result
from facelatch.terminal import note
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.site.details import Details, parse_date
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.spreadsheet import import_details


@click.command(epilog='Example: facelatch edit "Grace Hopper" --hours "Mon-Fri 08:00-18:00"')
@click.argument("name")
@click.option("--doors", help='Door names with commas between, "all" or "none".')
@click.option("--hours", help='Like "Mon-Fri 08:00-18:00; Sat 22:00-06:00", or "all".')
@click.option("--start", help='The first day, or "none".')
@click.option("--end", help='The last day, or "none".')
@click.option("--suspended", help="yes or no.")
@click.option("--long-unlock", help="yes for someone who needs longer to get through the door.")
@click.option("--action", help="blink, or smile or open_mouth for someone who cannot blink.")
@click.option("--consent", help='When and how they agreed, or "none".')
@site_option
@json_option
def edit(name: str, site_folder: Path, as_json: bool, **fields: str | None) -> None:
    """Change where and when NAME may come in. Doors learn of it at their next sync."""
    given = {field: text for field, text in fields.items() if text is not None}
    with open_site(site_folder) as site:
        print_details(site, [Details(site).change(name, given)], as_json)


@click.command(epilog="Example: facelatch details staff.xlsx --site office")
@click.argument("sheet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@site_option
@json_option
def details(sheet: Path, site_folder: Path, as_json: bool) -> None:
    """Change many people's details from a CSV or xlsx SHEET.

    It has a Name column, and others titled as the options of `edit` are. An empty cell changes
    nothing. One bad row stops the whole sheet.
    """
    with open_site(site_folder) as site:
        changed, ignored = import_details(site, sheet)
        print_details(site, changed, as_json)
    if ignored:
        note(f"These columns were not used: {', '.join(ignored)}")


@click.command(epilog="Example: facelatch holidays --add 2027-01-01 --add 2027-05-01")
@click.option("--add", type=parse_date, multiple=True, metavar="DATE")
@click.option("--remove", type=parse_date, multiple=True, metavar="DATE")
@site_option
@json_option
def holidays(
    add: tuple[date, ...], remove: tuple[date, ...], site_folder: Path, as_json: bool
) -> None:
    """List or change the days on which weekly hours and open periods do not apply."""
    with open_site(site_folder) as site, site.vault.transaction():
        days = site.settings.holidays.union(add).difference(remove)
        if add or remove:
            site.configure(holidays=days)
    for day in sorted(days):
        result({"holiday": day.isoformat()}, f"{day} {day:%A}", as_json=as_json)


def print_details(site: Site, people: Iterable[Person], as_json: bool) -> None:
    shown = Details(site)
    for person in people:
        row, rules = shown.show(person), person.rules
        doors = row["doors"]
        parts = [
            f"{person.photos} photo{'s' * (person.photos != 1)}",
            f"doors: {', '.join(doors) or 'none'}" if isinstance(doors, list) else "all doors",
            row["hours"] or "all hours",
            rules.start and f"from {rules.start}",
            rules.end and f"until {rules.end}",
            rules.suspended and "SUSPENDED",
            rules.long_unlock and "long unlock",
            rules.action and f"action: {rules.action}",
            f"consent: {person.consent}" if person.consent else "no consent recorded",
        ]
        result(row, f"{person.name}: {' | '.join(map(str, filter(None, parts)))}", as_json=as_json)
