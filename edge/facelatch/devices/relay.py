"""The relay that releases the lock."""

from pathlib import Path

from gpiozero import Factory, GPIOZeroError, OutputDevice

from facelatch.errors import FacelatchError


def on_a_board() -> bool:
    """A Raspberry Pi or a Jetson names itself in its device tree."""
    model = Path("/proc/device-tree/model")
    return model.exists() and any(
        name in model.read_bytes() for name in (b"Raspberry Pi", b"Jetson")
    )


class Relay:
    """A high pin energises the relay, and an energised relay releases the lock.

    The pin is claimed low and left low. Once closed it floats, and after SIGKILL a Pi keeps
    driving its last level, so the wiring needs the pull-down in docs/hardware.md.
    """

    def __init__(self, pin: int, pins: Factory | None) -> None:
        """With `pins` None, gpiozero picks the board's own driver."""
        try:
            self._output = OutputDevice(pin, initial_value=False, pin_factory=pins)
        except GPIOZeroError as error:
            raise FacelatchError(
                f"Cannot drive GPIO {pin} ({error}). Install the `board` extra and join the "
                "gpio group."
            ) from error

    @property
    def energised(self) -> bool:
        """Read back from the pin."""
        return bool(self._output.value)

    def set(self, *, energised: bool) -> None:
        self._output.value = energised

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self._output.off()
        self._output.close()
