"""A GPIO chip in place of the kernel's, under the real gpiod types and our own pin factory.

Its lines are files, so they outlive a process. Like a Pi's, they keep their level when it dies.
"""

import errno
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

gpiod = pytest.importorskip("gpiod")

from facelatch.devices import board, gpiod_pins  # noqa: E402


class FakeChip:
    def __init__(self, folder, patch, model="Raspberry Pi 5 Model B", label="pinctrl-rp1"):
        self.folder, self.jumpers, self._claimed = Path(folder), {}, set()
        self.stuck = {}
        """The level that a line reads, whatever it is driven to."""
        self.folder.mkdir(exist_ok=True)
        for name, text in ("gpiochip0", "other"), ("gpiochip4", label), ("model", f"{model}\0"):
            (self.folder / name).write_text(text)
        patch(board, "_MODEL", self.folder / "model")
        patch(gpiod_pins, "_DEVICES", self.folder)
        patch(gpiod, "Chip", self._open)
        patch(gpiod, "request_lines", self._request)

    def history(self, line):
        """Every level that the line has had."""
        path = self.folder / f"line{line}"
        return [int(level) for level in path.read_text()] if path.exists() else []

    def drive(self, line, level):
        if self.history(line)[-1:] != [level]:
            with (self.folder / f"line{line}").open("a") as file:
                file.write(str(level))

    def _open(self, path):
        info = SimpleNamespace(label=Path(path).read_text())
        return nullcontext(SimpleNamespace(get_info=lambda: info))

    def _request(self, path, config, consumer):
        ((line, settings),) = config.items()
        assert path.endswith("gpiochip4")
        if line in self._claimed:
            raise OSError(errno.EBUSY, "Device or resource busy")
        self._claimed.add(line)
        if settings.direction == gpiod.line.Direction.OUTPUT:
            self.drive(line, settings.output_value.value)
        pulled = [int(settings.bias == gpiod.line.Bias.PULL_UP)]

        def get_value(line):
            level = (self.history(self.jumpers.get(line, line)) or pulled)[-1]
            return gpiod.line.Value(self.stuck.get(line, level))

        return SimpleNamespace(
            get_value=get_value,
            set_value=lambda line, value: self.drive(line, value.value),
            release=lambda: self._claimed.remove(line),
        )
