"""Whether the door should be released. An unlock is a lease, which runs out by itself."""


class Door:
    def __init__(self, unlock_s: float) -> None:
        self._unlock_s = unlock_s
        self._lease: tuple[float, float] | None = None

    def grant(self, now: float) -> None:
        self._lease = now, now + self._unlock_s

    def revoke(self) -> None:
        self._lease = None

    @property
    def relock_t(self) -> float | None:
        return self._lease[1] if self._lease else None

    def released(self, now: float) -> bool:
        """A lease that has ended is forgotten, so no later reading of a clock can revive it."""
        if self._lease and not self._lease[0] <= now < self._lease[1]:
            self._lease = None
        return self._lease is not None
