"""Options that several commands share."""

from pathlib import Path

import click
import platformdirs

PATH = click.Path(path_type=Path)

state_option = click.option(
    "--state",
    type=PATH,
    default=lambda: platformdirs.user_state_path("facelatch") / "unit",
    show_default="the platform's folder for state",
    help="The unit's storage.",
)
