"""Opens whatever a user calls a recording."""

from collections.abc import Iterable
from pathlib import Path

from facelatch.devices import realsense
from facelatch.devices.recording import INDEX, Recording
from facelatch.frame import Frame


def is_recording(path: Path) -> bool:
    return _is_realsense_file(path) or (path / INDEX).is_file()


def open_recording(path: Path) -> Iterable[Frame]:
    return realsense.file_frames(path) if _is_realsense_file(path) else Recording(path)


def _is_realsense_file(path: Path) -> bool:
    return path.suffix.lower() in realsense.FILE_SUFFIXES and path.is_file()
