"""What every kind of card reader or keypad looks like to the door."""

from typing import NamedTuple, Protocol


class Reading(NamedTuple):
    t: float
    """On the monotonic clock."""
    card: int | None = None
    key: str | None = None
    """A digit, * or #."""


class Reader(Protocol):
    trouble: str | None

    def read(self) -> list[Reading]:
        """Wait a fraction of a second at most. After an error, the reader is opened afresh."""

    def show(self, *, granted: bool) -> None:
        """Use the reader's own light, if it has one that can be told."""

    def close(self) -> None: ...
