"""What a running door needs of a camera, and a recording that plays the part."""

import time
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Protocol

from facelatch.frame import Frame

Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""


class Camera(Protocol):
    @property
    def caveat(self) -> str | None:
        """Something that is wrong with it, although it works."""

    def frames(self) -> Generator[Frame, None, None]:
        """Start it and stream. A camera that fails raises; only a recording simply ends."""

    def reset(self) -> None: ...

    def expose_for(self, region: Region | None) -> bool:
        """Return whether it took."""


class Playback:
    """Gives frames when a camera would, on the monotonic clock."""

    caveat: str | None = None

    def __init__(self, recording: Iterable[Frame]) -> None:
        self._recording = iter(recording)

    def frames(self) -> Generator[Frame, None, None]:
        offset_s = None
        for frame in self._recording:
            offset_s = time.monotonic() - frame.t if offset_s is None else offset_s
            time.sleep(max(0, frame.t + offset_s - time.monotonic()))
            yield replace(frame, t=frame.t + offset_s)

    def reset(self) -> None:
        """There is no firmware to restart."""

    def expose_for(self, region: Region | None) -> bool:
        return True  # it was settled when it was recorded
