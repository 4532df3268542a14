"""Keeps a door working when its face detector does not."""

from collections.abc import Callable
from typing import get_args

from facelatch.core.events import DetectorChange, Event
from facelatch.frame import Frame
from facelatch.store.config import DetectorName
from facelatch.vision.detectors import Box, Detector


class DetectorChain:
    """Uses the chosen detector until it fails to load or to run, and then the next that works."""

    def __init__(
        self,
        load: Callable[[DetectorName, int], Detector],
        first: DetectorName,
        report: Callable[[Event], None],
    ) -> None:
        self._load, self._report = load, report
        self._names = [first, *(name for name in get_args(DetectorName) if name != first)]

    def __call__(self, frame: Frame) -> list[Box]:
        while True:
            try:
                return self._load(self._names[0], max(frame.color.shape))(frame.color)
            except Exception as error:  # the runtimes' errors share no narrower root
                if len(self._names) == 1:
                    raise
                cause = f"{self._names.pop(0)} failed: {error}"
                self._report(DetectorChange(frame.t, self._names[0], cause))
