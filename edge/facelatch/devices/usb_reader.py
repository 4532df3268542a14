"""A USB card reader or keypad that acts as a keyboard, read through the kernel's input events."""

import fcntl
import os
import select
import struct
import time

from facelatch.devices.reader import Reading
from facelatch.errors import FacelatchError
from facelatch.store.config import UsbConfig

# From linux/input.h and linux/input-event-codes.h.
EVENT = struct.Struct("llHHi")
_GRAB, _SET_CLOCK = 0x40044590, 0x400445A0
_SYN, _SYN_DROPPED, _KEY, _DOWN = 0, 3, 1, 1
_SHIFTS = (42, 54)
KEYS = {
    **dict(zip(range(2, 12), "1234567890", strict=True)),
    **dict(zip((82, 79, 80, 81, 75, 76, 77, 71, 72, 73), "0123456789", strict=True)),
    **dict(zip((30, 48, 46, 32, 18, 33), "abcdef", strict=True)),
    **dict.fromkeys((28, 96), "#"),  # Enter
    **dict.fromkeys((1, 14, 55), "*"),  # Escape, Backspace and the number pad's *
}
_SHIFTED = {"3": "#", "8": "*"}
# A reader types far faster than a person, and at least this many characters.
_BURST_S = 0.08
_SHORTEST_CARD = 6


class UsbReader:
    trouble: str | None = None

    def __init__(self, config: UsbConfig) -> None:
        self._types, self._shift = config.types, False
        self._typed, self._typed_t = "", 0.0
        try:
            self._file = os.open(config.device, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise FacelatchError(f"Cannot open {config.device} ({error.strerror}).") from error
        try:
            fcntl.ioctl(self._file, _GRAB, 1)  # or it would type into the console as well
            fcntl.ioctl(self._file, _SET_CLOCK, struct.pack("i", time.CLOCK_MONOTONIC))
        except OSError as error:
            self.close()
            raise FacelatchError(
                f"Cannot take {config.device} for itself ({error.strerror})."
            ) from error

    def read(self) -> list[Reading]:
        if not select.select([self._file], [], [], _BURST_S if self._typed else 0.25)[0]:
            return self._end_card()  # some readers send no Enter
        if not (data := os.read(self._file, EVENT.size * 64)):
            raise FacelatchError("It was unplugged.")
        readings = []
        for seconds, microseconds, kind, code, value in EVENT.iter_unpack(data):
            t = seconds + microseconds / 1e6
            if (kind, code) == (_SYN, _SYN_DROPPED):
                readings += self._take(t, "*")
            elif kind == _KEY and code in _SHIFTS:
                self._shift = bool(value)
            elif kind == _KEY and value == _DOWN and (key := KEYS.get(code)):
                shifted = self._shift and self._types == "pin"
                readings += self._take(t, _SHIFTED.get(key, key) if shifted else key)
        return readings

    def show(self, *, granted: bool) -> None:
        """It has no light that can be told."""

    def close(self) -> None:
        os.close(self._file)

    def _take(self, t: float, key: str) -> list[Reading]:
        if self._types == "pin":
            return [Reading(t, key=key)]
        readings = self._end_card() if key == "#" or t - self._typed_t > _BURST_S else []
        self._typed, self._typed_t = (self._typed + key.strip("#"))[:40], t
        return readings

    def _end_card(self) -> list[Reading]:
        typed, self._typed = self._typed, ""
        try:
            number = int(typed, 16 if self._types == "hex" else 10)
        except ValueError:
            return []
        return [Reading(self._typed_t, card=number)] if len(typed) >= _SHORTEST_CARD else []
