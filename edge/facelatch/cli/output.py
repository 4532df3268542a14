"""How commands speak: results on standard output, and everything else on standard error."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import track

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def printable(text: str) -> str:
    """Keep a name or a path from steering the terminal or forging a line."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def result(row: Mapping[str, object], text: str, *, as_json: bool) -> None:
    click.echo(json.dumps(row, allow_nan=False) if as_json else printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def progress(items: Sequence[T], doing: str) -> Iterable[T]:
    """Show a bar, on a terminal only."""
    console = Console(stderr=True)
    return track(items, doing, console=console, transient=True, disable=not console.is_terminal)
