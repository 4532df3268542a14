"""Limits how fast PINs and card numbers can be guessed."""

from collections.abc import Mapping
from typing import Literal

FREE_TRIES = 5
FIRST_WAIT_S = 30.0

Kind = Literal["person", "keypad", "cards"]
# Members share a card reader's wait, and have no other way round it, so that one stays short.
_LONGEST_WAIT_S: dict[str, float] = {"person": 3600.0, "keypad": 3600.0, "cards": 300.0}
# A reader forgets one failure in this time, or honest slips would add up. A person's are forgotten
# only when they give their right PIN.
_FORGET_ONE_AFTER_S = 600.0


class Guesses:
    """Counts failures for each person, and for each reader's keypad and cards apart."""

    def __init__(self, now: float, counts: Mapping[str, int]) -> None:
        """`counts` is what was stored before a restart. Any wait then starts over."""
        self.counts: Mapping[str, int] = dict(counts)
        """Replaced whole at each change, so that another thread may store it."""
        self._failed_t = dict.fromkeys(counts, now)

    def must_wait(self, now: float, kind: Kind, name: str) -> bool:
        return (key := f"{kind} {name}") in self.counts and now < self._free_t(key)

    def fail(self, now: float, kind: Kind, name: str) -> None:
        self._failed_t[key := f"{kind} {name}"] = now
        self._set(key, self.counts.get(key, 0) + 1)

    def take_back(self, kind: Kind, name: str) -> None:
        """One that was counted has turned out to be right."""
        self._set(key := f"{kind} {name}", self.counts.get(key, 0) - 1)

    def clear(self, kind: Kind, name: str) -> None:
        self._set(f"{kind} {name}", 0)

    def update(self, now: float) -> None:
        for key, count in self.counts.items():
            if not key.startswith("person") and now - self._free_t(key) >= _FORGET_ONE_AFTER_S:
                self._set(key, count - 1)
                self._failed_t[key] = now - self._wait_s(key)

    def _free_t(self, key: str) -> float:
        return self._failed_t[key] + self._wait_s(key)

    def _wait_s(self, key: str) -> float:
        doublings = min(self.counts.get(key, 0) - FREE_TRIES, 20)
        longest_s = _LONGEST_WAIT_S.get(key.partition(" ")[0], 0)
        return 0 if doublings < 0 else min(FIRST_WAIT_S * 2.0**doublings, longest_s)

    def _set(self, key: str, count: int) -> None:
        self.counts = {k: n for k, n in {**self.counts, key: count}.items() if n > 0}
