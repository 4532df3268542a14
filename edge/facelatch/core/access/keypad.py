"""Gathers a keypad's keys into a PIN."""

MAX_DIGITS = 16
_FORGET_AFTER_S = 8.0


class Keypad:
    def __init__(self) -> None:
        self._digits, self._last_t = "", float("-inf")

    def press(self, t: float, key: str) -> str | None:
        """Return the digits when # ends them. * or a long wait starts afresh."""
        digits = self._digits if t - self._last_t <= _FORGET_AFTER_S else ""
        self._last_t = t
        self._digits = (digits + key)[: MAX_DIGITS + 1] if key.isdigit() else ""
        return digits if key == "#" and digits else None
