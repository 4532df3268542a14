"""Limits how fast PINs and card numbers can be guessed.

Five wrong tries are free. The next waits 30 s, and each one after that waits twice as long.

A person's count is cleared only by their right PIN. A reader's count is shared by everyone, so it
must not be kept up by honest slips or stray cards. It is a leaky bucket: it drains all the time,
during a wait too, and a wrong value that is tried again adds nothing to it.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

FREE_TRIES = 5
FIRST_WAIT_S = 30.0
_LONGEST_WAIT_FOR_A_PERSON_S = 3600.0

Source = Literal["keypad", "cards"]
# In the long run a guesser gets one try in this time.
_DRAIN_ONE_IN_S: dict[str, float] = {"keypad": 600.0, "cards": 300.0}
_BUCKET = 7
# A full bucket waits for a little more than one try to drain. Strays that come just as fast as it
# drains would otherwise keep it full for ever.
_FULL_WAIT = 1.1
_BURST_ENDS_AFTER_S = 120.0
_VALUES_REMEMBERED = 500


def _doubling_wait_s(failures: int) -> float:
    return 0.0 if failures < FREE_TRIES else FIRST_WAIT_S * 2.0 ** min(failures - FREE_TRIES, 20)


@dataclass(frozen=True)
class _Bucket:
    drain_s: float
    empty_t: float = -math.inf
    free_t: float = -math.inf
    """When the wait after the last failure ends."""
    burst: int = 0
    """How many failures have come in quick succession."""

    def level(self, now: float) -> float:
        return max(self.empty_t - now, 0.0) / self.drain_s

    def failed(self, now: float, times: int = 1) -> "_Bucket":
        level = min(self.level(now) + times, _BUCKET)
        burst = times + (self.burst if now - self.free_t < _BURST_ENDS_AFTER_S else 0)
        if level > _BUCKET - 1:
            wait_s = _FULL_WAIT * self.drain_s
        else:
            wait_s = _doubling_wait_s(min(burst, math.ceil(level)))
        return replace(self, empty_t=now + level * self.drain_s, free_t=now + wait_s, burst=burst)


class ReaderGuesses:
    """Wrong PINs that came first at one keypad, or unknown cards at one reader."""

    def __init__(self, source: str, now: float, stored: int = 0) -> None:
        bucket = _Bucket(_DRAIN_ONE_IN_S[source])
        self._bucket = self._before = bucket.failed(now, stored) if stored else bucket
        self._tried = deque[object](maxlen=_VALUES_REMEMBERED)

    def count(self, now: float) -> int:
        return math.ceil(round(self._bucket.level(now), 6))

    def must_wait(self, now: float) -> bool:
        return now < self._bucket.free_t

    def fail(self, now: float, value: object) -> None:
        self._before = self._bucket
        if value not in self._tried:
            self._tried.append(value)
            self._bucket = self._bucket.failed(now)

    def take_back_the_last(self) -> None:
        """The last value has turned out to be right, so it is as if it had not been counted."""
        if self._bucket is not self._before:
            self._tried.pop()
            self._bucket = self._before


class Guesses:
    """Counts failures for each person, and for each reader's keypad and cards apart."""

    def __init__(self, now: float, counts: Mapping[str, int]) -> None:
        """`counts` is what was stored before a restart. Any wait then starts over."""
        self._people: dict[str, tuple[int, float]] = {}
        """By person id, how many PINs were wrong, and when the last was."""
        self._readers: dict[str, ReaderGuesses] = {}
        self._now = now
        for key, count in counts.items():
            kind, _, name = key.partition(" ")
            if kind in _DRAIN_ONE_IN_S:
                self._readers[key] = ReaderGuesses(kind, now, count)
            else:
                self._people[name] = count, now

    @property
    def counts(self) -> dict[str, int]:
        """As of the last `update`."""
        counts = {f"person {person}": count for person, (count, _) in self._people.items()}
        counts |= {key: reader.count(self._now) for key, reader in self._readers.items()}
        return {key: count for key, count in counts.items() if count > 0}

    def update(self, now: float) -> None:
        self._now = now

    def at(self, source: Source, reader: str) -> ReaderGuesses:
        if (key := f"{source} {reader}") not in self._readers:
            self._readers[key] = ReaderGuesses(source, self._now)
        return self._readers[key]

    def must_wait(self, now: float, person: str) -> bool:
        count, failed_t = self._people.get(person, (0, now))
        return now < failed_t + min(_doubling_wait_s(count), _LONGEST_WAIT_FOR_A_PERSON_S)

    def fail(self, now: float, person: str) -> None:
        self._people[person] = self._people.get(person, (0, now))[0] + 1, now

    def clear(self, person: str) -> None:
        self._people.pop(person, None)
