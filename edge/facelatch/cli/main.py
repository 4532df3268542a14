"""The `facelatch` command. Sub-commands join through entry points, and load only when called."""

import sys
from importlib.metadata import entry_points
from io import TextIOWrapper
from typing import NoReturn

import click

from facelatch.errors import FacelatchError
from facelatch.terminal import note

_GROUP = "facelatch.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=_GROUP).names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        found = entry_points(group=_GROUP, name=cmd_name)
        return next((entry.load() for entry in found), None)


@click.group(cls=_Commands, epilog="Example: facelatch demo")
@click.version_option(package_name="facelatch")
def facelatch() -> None:
    """An offline face-recognition door lock."""


def main() -> NoReturn:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):  # Windows would redirect it in a code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        sys.exit(facelatch.main(prog_name="facelatch", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "facelatch"
        _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except click.Abort:
        _fail("Interrupted.", 130)
    except FacelatchError as error:
        _fail(str(error), 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}. Check the path, its permissions and the disk.", 1)


def _fail(message: str, status: int) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(status)
