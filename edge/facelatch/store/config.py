"""A unit's config file. No setting in it can skip or loosen a check on the face."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facelatch.errors import FacelatchError
from facelatch.store.pack import Strict

DetectorName = Literal["yunet", "hog", "lbp"]


class VisionConfig(Strict, frozen=True):
    detector: DetectorName = "yunet"


class DoorConfig(Strict, frozen=True):
    unlock_s: Annotated[float, msgspec.Meta(ge=1, le=30)] = 5.0
    # BCM 0 to 8 are pulled up at power-on and 14 goes high during boot: each would open the door.
    relay_pin: Literal[9, 10, 11, 12, 13, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27] = 17


class Config(Strict, frozen=True):
    vision: VisionConfig = VisionConfig()
    door: DoorConfig = DoorConfig()


def read_config(path: Path) -> Config:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Config)
    except UnicodeDecodeError as error:
        raise FacelatchError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except msgspec.DecodeError as error:
        raise FacelatchError(f"{path}: {error}. See docs/config.md for the settings.") from error
