"""Opens a card reader or a keypad with the driver that its config asks for."""

from pathlib import Path

from gpiozero import Factory

from facelatch.devices.reader import Reader
from facelatch.store.config import OsdpConfig, ReaderConfig, WiegandConfig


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
