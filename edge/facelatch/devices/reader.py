"""What every kind of card reader or keypad looks like to the door."""

from pathlib import Path
from typing import NamedTuple, Protocol

from gpiozero import Factory

from facelatch.store.config import OsdpConfig, ReaderConfig, WiegandConfig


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


def open_reader(name: str, config: ReaderConfig, pins: Factory, state: Path) -> Reader:
    """Each driver is loaded only at a door that has such a reader."""
    if isinstance(config, WiegandConfig):
        from facelatch.devices.wiegand import WiegandReader

        return WiegandReader(config, pins)
    if isinstance(config, OsdpConfig):
        from facelatch.devices.osdp import OsdpReader

        return OsdpReader(name, config, state)
    from facelatch.devices.usb_reader import UsbReader

    return UsbReader(config)
