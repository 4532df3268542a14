"""Writes that a power cut cannot leave half done."""

import os
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file, readable by its owner alone. Afterwards it is all old or all new."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)  # "x" below then refuses to write through a planted link
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the rename is in the folder, which Windows cannot open
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
