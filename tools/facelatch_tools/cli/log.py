"""`facelatch log`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from facelatch.cli.options import PATH, open_storage
from facelatch.cli.output import json_option, result
from facelatch.errors import FacelatchError
from facelatch.store.audit import LOG_FILE, AuditLog
from facelatch.terminal import note
from facelatch_tools.cli.site import chosen_state, open_site, site_option, unit_option
from facelatch_tools.log_search import Row, Search, write_csv
from facelatch_tools.site.courier import collected_log
from facelatch_tools.site.details import parse_date


@click.command(epilog="Example: facelatch log --event denied --since 2027-03-01 --csv denied.csv")
@click.option("--person", default="")
@click.option("--door", default="")
@click.option("--event", default="", help="Such as granted, denied, alarm or updated.")
@click.option("--text", default="", help="Words anywhere in the entry.")
@click.option("--since", type=parse_date, metavar="DATE")
@click.option("--until", type=parse_date, metavar="DATE")
@click.option("--csv", "csv_file", type=PATH, help="Write a new CSV file.")
@site_option
@unit_option
@json_option
def log(
    csv_file: Path | None, site_folder: Path, state: Path | None, as_json: bool, **filters: Any
) -> None:
    """Show the logs that the site has collected, or a unit's own.

    A unit's log is checked, and the exit status is 1 if it has been tampered with.
    """
    search = Search(**filters)
    if (state := chosen_state(site_folder, state)) is None:
        with open_site(site_folder) as site:
            _show(search.rows(collected_log(site)), csv_file, as_json)
        return
    if not (state / LOG_FILE).exists():
        raise FacelatchError(f"{state} holds no log. Check --state.")
    identity = open_storage(state).identity()
    door = identity.door_name if identity else ""
    with AuditLog(state) as audit:
        _show(search.rows((door, *numbered) for numbered in audit.entries()), csv_file, as_json)
        if tampering := audit.tampering():
            raise FacelatchError(f"The log has been tampered with: {tampering}. Inspect the unit.")


def _show(rows: Iterable[Row], csv_file: Path | None, as_json: bool) -> None:
    if csv_file:
        private = os.open(csv_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        # Without the byte order mark, Excel misreads names that are not ASCII.
        with os.fdopen(private, "w", encoding="utf-8-sig", newline="") as file:
            write_csv(rows, file)
        note(f"Wrote {csv_file}")
        return
    for row in rows:
        time = f"{row['time']}{'' if row['time_trusted'] else '?'}"
        words = (time, row["door"], row["event"], row["person"], row["detail"])
        result(row, "  ".join(map(str, filter(None, words))), as_json=as_json)
