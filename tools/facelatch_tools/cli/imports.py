"""`facelatch import` and `details`."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from facelatch.cli.output import json_option, result
from facelatch.errors import FacelatchError
from facelatch.terminal import note
from facelatch_tools.cli.details import print_people
from facelatch_tools.cli.doors import note_who_could_still_get_in
from facelatch_tools.cli.people import enrol_folders, look_alike_option, one_person_option
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.site.imports.columns import IGNORE, MEANINGS, title_key
from facelatch_tools.site.imports.importing import Import, Imported
from facelatch_tools.site.imports.photo_files import photos_in, sheet_of_names
from facelatch_tools.site.imports.rows import DateOrder, Sheet, read_rows
from facelatch_tools.site.imports.sheets import MAX_BYTES, read_tables
from facelatch_tools.site.people.enrolment import Answers
from facelatch_tools.site.people.wording import person_row
from facelatch_tools.site.wording import counted

F = TypeVar("F", bound=Callable[..., Any])

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _sheet_options(command: F) -> F:
    for option in (
        click.option("--give-back", is_flag=True, help="Let a repeated value undo a withdrawal."),
        click.option("--dates", type=click.Choice(get_args(DateOrder)), help="For 01/02/2027."),
        click.option("--skip-tab", "skipped_tabs", multiple=True, metavar="TAB"),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="TITLE=DETAIL",
            help=f"What a column holds: {IGNORE}, {', '.join(MEANINGS)}.",
        ),
    ):
        command = option(command)
    return command


@click.command("import", epilog="Example: facelatch import photos --sheet staff.xlsx --dry-run")
@click.argument("root", metavar="FOLDER", type=click.Path(exists=True, path_type=Path))
@click.option("--sheet", type=_FILE, help="A CSV or xlsx file with a row for each person.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@_sheet_options
@one_person_option
@look_alike_option
@site_option
@json_option
def import_(
    root: Path,
    sheet: Path | None,
    dry_run: bool,
    give_back: bool,
    one_person: bool,
    look_alike: bool,
    site_folder: Path,
    as_json: bool,
    **reading: Any,
) -> None:
    """Add and update people from the photos in FOLDER, which may be a zip file, and a sheet.

    Each photo, or each person's folder, is named by their staff number or their name. Any problem
    in the sheet stops it all, and a photo that cannot be used is skipped. Nobody is removed, and
    nobody who was removed comes back. With no sheet, give each person a folder.
    """
    answers = Answers(one_person, look_alike)
    if root.is_dir() and not (sheet or dry_run):
        enrol_folders(root, site_folder, answers, as_json)
        return
    with photos_in(root) as files, open_site(site_folder) as site:
        rows = (
            _read(sheet, **reading) if sheet else sheet_of_names(files, is_wrapped=root.is_file())
        )
        done = Import(site, rows, give_back=give_back, answers=answers).run(files, dry_run=dry_run)
        _stop_at_problems(done)
        for line in done.lines:
            person = None if dry_run else site.people.get(line.person_id or "")
            row = {"person": line.name} | asdict(line)
            row |= person_row(person, site.names()) if person else {}
            if as_json or line.status != "unchanged":
                result(row, f"{line.status.capitalize()}: {line}", as_json=as_json)
        note(f"{done.summary}.{' Nothing was changed.' * dry_run}")
        if any(line.status == "missing" for line in done.lines):
            note("Those who are missing from the sheet keep their access until you remove them.")
        if not dry_run:
            note_who_could_still_get_in(site)


@click.command(epilog="Example: facelatch details staff.xlsx --site office")
@click.argument("sheet", type=_FILE)
@_sheet_options
@site_option
@json_option
def details(sheet: Path, give_back: bool, site_folder: Path, as_json: bool, **reading: Any) -> None:
    """Change the details of people who are enrolled, from a CSV or xlsx SHEET.

    It is read as `import` reads it. An empty cell changes nothing.
    """
    with open_site(site_folder) as site:
        importing = Import(site, _read(sheet, **reading), adds_people=False, give_back=give_back)
        _stop_at_problems(done := importing.run([], dry_run=False))
        people = (site.people.get(line.person_id or "") for line in done.lines)
        print_people(site, filter(None, people), as_json)
    for line in done.lines:
        if line.status == "removed before":
            note(f"{line} was removed, and stays so.")


def _read(
    path: Path, columns: tuple[str, ...], skipped_tabs: tuple[str, ...], dates: DateOrder | None
) -> Sheet:
    chosen = {}
    for text in columns:
        title, _, meaning = text.rpartition("=")
        if (meaning := meaning.strip().lower().replace(" ", "_")) not in (IGNORE, *MEANINGS):
            raise click.UsageError(f'--column {text} is not like "Leaves on=end".')
        chosen[title_key(title)] = meaning
    with path.open("rb") as file:
        tables = read_tables(str(path), file.read(MAX_BYTES + 1), chosen)
    return read_rows(tables, chosen, skipped_tabs, dates)


def _stop_at_problems(done: Imported) -> None:
    if len(done.problems) == 1 and not done.warnings:
        raise FacelatchError(f"{done.problems[0]} Nothing was changed.")
    for line in *done.warnings, *done.problems:
        note(line)
    if done.problems:
        note(f"Error: The sheet has {counted(len(done.problems), 'problem')}. Nothing was changed.")
        sys.exit(1)
