"""Finds blinks: open, closed, open.

Eyes differ too much for a fixed limit: a narrow eye when open reads less than a wide one half
shut. So each reading is judged against the same eyes' own recent opening.

The lids are believed only while the rest of the face is steady. A shake, a shadow or a passing
hand can all make an eye look shut, but each changes more than the eyes.
"""

from collections import deque
from dataclasses import dataclass
from statistics import median_high

from facelatch.core.observations import Eyes

# Shares of the open eye, measured on the ZJU clips (docs/liveness.md).
CLOSED = 0.78
EACH_CLOSED = 0.92
REOPENED = 0.85

_RISE = 0.1  # more than noise

BASELINE_S = 1.0
MAX_CLOSED_S = 1.5


@dataclass(frozen=True)
class Blink:
    """The times of the first closed frame, the most closed one, and the first open one after."""

    closed_t: float
    deepest_t: float
    reopened_t: float


@dataclass
class Closure:
    """The eyes are shut now."""

    since_t: float
    deepest_t: float
    deepest: float
    trusted: bool = True


class BlinkWatch:
    """Watches one track."""

    def __init__(self) -> None:
        self._open: deque[tuple[float, Eyes]] = deque()
        self.closure: Closure | None = None
        self._just_upset = False
        self.opening: float | None = None
        """The last reading, as a share of the open eye."""

    @property
    def wide_open(self) -> bool:
        return self.opening is not None and self.opening >= EACH_CLOSED

    @property
    def reopening(self) -> bool:
        return bool(self.closure and (self.opening or 0) > self.closure.deepest + _RISE)

    def see(self, t: float, eyes: Eyes) -> Blink | None:
        """Take a reading. Return a blink on the frame that completes one."""
        steady = eyes.upset < 1
        after_upset, self._just_upset = self._just_upset, not steady
        if self.closure and t - self.closure.since_t > MAX_CLOSED_S:
            self.closure = None  # not a blink: this is how the eyes look now
            self._open.clear()
        if not self._open:
            self.opening = None
            if steady and eyes.left > 0 and eyes.right > 0:
                self._open.append((t, eyes))
            return None

        left = eyes.left / median_high(past.left for _, past in self._open)
        right = eyes.right / median_high(past.right for _, past in self._open)
        self.opening = opening = (left + right) / 2
        if self.closure is None and opening < CLOSED and max(left, right) < EACH_CLOSED:
            self.closure = Closure(t, t, opening, trusted=not after_upset)
        if self.closure is None:
            self._remember(t, eyes)
            return None

        closure = self.closure
        closure.trusted &= steady
        if opening < closure.deepest:
            closure.deepest_t, closure.deepest = t, opening
        if not opening >= REOPENED:
            return None
        self.closure = None
        return Blink(closure.since_t, closure.deepest_t, t) if closure.trusted else None

    def _remember(self, t: float, eyes: Eyes) -> None:
        if eyes.upset < 1 and eyes.left > 0 and eyes.right > 0:
            self._open.append((t, eyes))
        while len(self._open) > 1 and t - self._open[0][0] > BASELINE_S:
            self._open.popleft()
