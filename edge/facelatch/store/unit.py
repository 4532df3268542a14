"""A unit's storage: its pack, its roster and its config."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from facelatch.errors import FacelatchError
from facelatch.store.config import Config, read_config
from facelatch.store.files import write_whole
from facelatch.store.pack import Pack
from facelatch.store.roster import Roster

ROSTER_FILE = "roster.bin"
CONFIG_FILE = "config.toml"
PACK_FOLDER = "pack"


@dataclass(frozen=True)
class Unit:
    pack: Pack
    roster: Roster
    config: Config

    @classmethod
    def open(cls, state: Path) -> "Unit":
        if not (state / ROSTER_FILE).exists():
            raise FacelatchError(f"{state} holds no roster. Run `facelatch provision` first.")
        config = state / CONFIG_FILE
        return cls(
            Pack.open(state / PACK_FOLDER),
            Roster.decode((state / ROSTER_FILE).read_bytes()),
            read_config(config) if config.exists() else Config(),
        )


def provision(state: Path, pack: Pack, roster: Roster) -> None:
    """The roster goes first, so that a removal holds even if the rest is cut short."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_whole(state / ROSTER_FILE, roster.encode())
    with tempfile.TemporaryDirectory(dir=state) as scratch:
        shutil.copytree(pack.folder, Path(scratch) / "new")
        if (state / PACK_FOLDER).exists():
            (state / PACK_FOLDER).rename(Path(scratch) / "old")
        (Path(scratch) / "new").rename(state / PACK_FOLDER)
