"""Finds a USB stick, or reads where the administrator says that it is."""

import getpass
import os
import re
import string
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from facelatch.errors import FacelatchError


def likely_sticks() -> list[str]:
    user = getpass.getuser()
    parents = [Path("/media", user), Path("/run/media", user), Path("/Volumes")]
    mounts = [path for parent in parents for path in parent.glob("*") if not path.is_symlink()]
    drives = [Path(f"{letter}:/") for letter in string.ascii_uppercase[3:]]
    # `Path.is_dir` raises on a Windows drive that is locked.
    return [str(path) for path in (*mounts, *drives) if os.path.isdir(path)]  # noqa: PTH112


def typed_path(text: str, *, on_windows: bool = os.name == "nt") -> PurePath:
    """As it is typed, or copied from Explorer, the Finder or a terminal."""
    text = text.strip().strip("\"'")
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file:///" if on_windows else "file://"))
    if on_windows:
        path: PurePath = PureWindowsPath(re.sub(r"^([A-Za-z]):?$", r"\1:\\", text))
    else:
        path = PurePosixPath(text.replace("\\ ", " "))
    if not path.is_absolute():
        example = "E:\\" if on_windows else "/Volumes/STICK or /media/you/STICK"
        raise FacelatchError(f"Choose the stick, or give its whole path, like {example}.")
    return path
