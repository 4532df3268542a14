"""Notes and progress, on standard error, for whoever is waiting on long work."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import click
from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def printable(text: str) -> str:
    """Keep a name or a path from steering the terminal or forging a line."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def progress(items: Sequence[T], doing: str) -> Iterable[T]:
    """Show a bar, on a terminal only."""
    console = Console(stderr=True)
    return track(items, doing, console=console, transient=True, disable=not console.is_terminal)
