"""A command's results, which alone go to standard output."""

import json
from collections.abc import Mapping

import click

from facelatch.terminal import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def result(row: Mapping[str, object], text: str, *, as_json: bool) -> None:
    click.echo(json.dumps(row, allow_nan=False) if as_json else printable(text))
