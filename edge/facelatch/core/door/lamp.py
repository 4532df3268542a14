"""The porch lamp. It comes on for someone in the dark, and goes off a while after they leave."""

import math

STAY_ON_S = 10.0


class Lamp:
    def __init__(self) -> None:
        self._off_t = -math.inf

    def is_on(self, now: float) -> bool:
        return now < self._off_t

    def someone_is_near(self, now: float, *, dark: bool) -> None:
        """A lamp that is on makes the picture bright, which is no reason to turn it off."""
        if dark or self.is_on(now):
            self._off_t = now + STAY_ON_S
