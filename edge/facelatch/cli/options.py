"""Options that several commands share."""

import os
from pathlib import Path

import click
import platformdirs

from facelatch.store.unit import Storage

PATH = click.Path(path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_INSTALLED_STATE = Path("/var/lib/facelatch")


def usual_state() -> Path:
    if _INSTALLED_STATE.is_dir():
        return _INSTALLED_STATE
    return platformdirs.user_state_path("facelatch") / "unit"


state_option = click.option(
    "--state",
    type=PATH,
    default=usual_state,
    show_default=f"{_INSTALLED_STATE}, or the platform's folder for state",
    help="The unit's storage.",
)


def open_storage(state: Path) -> Storage:
    """Root becomes the storage's owner first, or it would leave files that the door cannot read."""
    if os.name == "posix" and os.geteuid() == 0 and state.exists() and (uid := state.stat().st_uid):
        import pwd

        owner = pwd.getpwuid(uid)
        os.initgroups(owner.pw_name, owner.pw_gid)
        os.setgid(owner.pw_gid)
        os.setuid(uid)
    return Storage(state)
