"""How much a reading wavers on its own."""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median


def jitter(readings: Iterable[float]) -> float:
    """The usual step from one reading to the next. A few real movements among them do not count."""
    return median([abs(one - other) for one, other in pairwise(readings)] or [0])
