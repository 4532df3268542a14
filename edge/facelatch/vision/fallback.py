"""Keeps a door working when its face detector does not."""

from collections.abc import Callable
from typing import get_args

from facelatch.core.events import DetectorChange, Event
from facelatch.frame import Frame
from facelatch.store.config import DetectorName
from facelatch.store.pack import Pack
from facelatch.vision.detectors import Box, Detector, load_detector


class DetectorChain:
    """Uses the chosen detector until it fails to load or to run, and then the next that works."""

    def __init__(self, pack: Pack, first: DetectorName, report: Callable[[Event], None]) -> None:
        self._pack, self._report = pack, report
        self._names = [first, *(name for name in get_args(DetectorName) if name != first)]
        self._detector: Detector | None = None

    def __call__(self, frame: Frame) -> list[Box]:
        while True:
            try:
                if self._detector is None:
                    self._detector = load_detector(
                        self._pack, self._names[0], max(frame.depth.shape)
                    )
                return self._detector(frame.color)
            except Exception as error:  # the runtimes' errors share no narrower root
                if len(self._names) == 1:
                    raise
                cause = f"{self._names.pop(0)} failed: {error}"
                self._detector = None
                self._report(DetectorChange(frame.t, self._names[0], cause))
