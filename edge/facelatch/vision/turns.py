"""Whose turn it is, when several faces are at the door.

The nearest face goes first. Once it has been refused, or has stood at the gate for a while without
passing, it goes behind the others. Faces are known here only by where they were, and a mistake
costs no more than one attempt.
"""

import math
from collections.abc import Sequence

from facelatch.vision.detectors import Box

_REMEMBERED_S = 30.0


class Turns:
    def __init__(self) -> None:
        self._ended: dict[int, tuple[float, Box]] = {}
        """By track, when its turn ended and where the face then was."""

    def end(self, t: float, track: int, box: Box) -> None:
        self._ended = {n: each for n, each in self._ended.items() if t - each[0] < _REMEMBERED_S}
        self._ended[track] = t, box

    def in_order(self, t: float, boxes: Sequence[Box]) -> list[Box]:
        """Whoever has waited longest comes first. Those who have had no turn keep their order."""
        ended_t = [-math.inf] * len(boxes)
        for then, place in self._ended.values():
            apart = [math.dist(place.centre, box.centre) for box in boxes]
            if t - then < _REMEMBERED_S and min(apart, default=math.inf) < place.side_px:
                same_face = apart.index(min(apart))
                ended_t[same_face] = max(ended_t[same_face], then)
        return [boxes[number] for number in sorted(range(len(boxes)), key=ended_t.__getitem__)]
