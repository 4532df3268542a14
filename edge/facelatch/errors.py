"""The root of every error that a user can put right, and the cure that it may carry."""

from collections.abc import Sequence
from typing import NamedTuple


class Cure(NamedTuple):
    """What to do about a problem, in the form that each interface needs."""

    command: str
    """What to type: a flag to add, such as `--twin`, or a command."""
    button: str = ""
    """A page's button. For a flag, it sends the form again with that answer."""
    page: str = ""
    """For a command, the path of the page that the button leads to."""


def with_commands(text: str, cures: Sequence[Cure]) -> str:
    """The sentence as a terminal shows it, with what to type in brackets at its end."""
    commands = " or ".join(f"`{cure.command}`" for cure in cures)
    return f"{text.removesuffix('.')} ({commands})." if cures else text


class FacelatchError(Exception):
    """Its text is one line that names the cause, and says in words what to do."""

    def __init__(self, text: str, *cures: Cure) -> None:
        super().__init__(text, *cures)
        self.text, self.cures = text, cures

    def __str__(self) -> str:
        return with_commands(self.text, self.cures)
