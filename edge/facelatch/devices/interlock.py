"""Keeps the camera's library from stopping Python while the relay is on.

Several librealsense calls hold the GIL, for up to 5 s on a camera that is wedged, and no thread can
drop the relay meanwhile. So each such call and the relay take turns.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# If the door's thread gets this many turns during a call, that call is not holding the GIL.
_PATIENCE_TICKS = 3


class RelayIsOnError(Exception):
    """The call was not made. Try again later."""


class Interlock:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._relay_has_it, self._refusals = False, 0

    @contextmanager
    def camera_call(self) -> Iterator[None]:
        """Put one call to the library inside, and no more."""
        if self._refusals or not self._turn.acquire(blocking=False):
            raise RelayIsOnError
        try:
            yield
        finally:
            self._turn.release()

    def relay_may_be_on(self) -> bool:
        """Ask at every tick for as long as the door is released. It never waits."""
        self._relay_has_it = self._relay_has_it or self._turn.acquire(blocking=False)
        self._refusals += not self._relay_has_it
        return self._relay_has_it or self._refusals > _PATIENCE_TICKS

    def relay_is_off(self) -> None:
        if self._relay_has_it:
            self._turn.release()
        self._relay_has_it, self._refusals = False, 0
