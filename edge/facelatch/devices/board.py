"""Which board this is, and so which pins to drive."""

from importlib import resources
from pathlib import Path

import msgspec
from gpiozero import Factory
from gpiozero.pins.mock import MockFactory

from facelatch.errors import FacelatchError
from facelatch.store.pack import Strict

_MODEL = Path("/proc/device-tree/model")


class Profile(Strict, frozen=True):
    name: str
    models: list[str]
    """Any of these in the device tree's model means this board."""
    chip_label: str
    lines: dict[int, int] | None = None
    """The chip's line for each BCM number, where they differ."""


def profiles() -> list[Profile]:
    files = resources.files("facelatch_board").joinpath("profiles").iterdir()
    return [msgspec.toml.decode(file.read_bytes(), type=Profile) for file in files]


def this_board() -> Profile | None:
    """None on a machine that is no board at all."""
    model = _MODEL.read_text().strip("\0") if _MODEL.exists() else ""
    for profile in profiles():
        if any(name in model for name in profile.models):
            return profile
    if "Raspberry Pi" in model or "Jetson" in model:  # mock pins here would lock everyone out
        raise FacelatchError(f"There is no profile for the {model}. Add one in board/profiles.")
    return None


def pins_of(board: Profile | None) -> Factory:
    if board is None:
        return MockFactory()
    try:
        from facelatch.devices.gpiod_pins import GpiodFactory
    except ImportError as error:
        raise FacelatchError("gpiod is missing. Install the `board` extra.") from error
    return GpiodFactory(board.chip_label, board.lines)
