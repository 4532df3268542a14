"""A GPIO chip in place of the kernel's, under the real gpiod types and our own pin factory.

Its lines are files, so they outlive a process. Like a Pi's, they keep their level when it dies.
"""

import errno
import queue
import threading
import time
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

gpiod = pytest.importorskip("gpiod")

from facelatch.devices import board, gpiod_pins  # noqa: E402


class FakeChip:
    def __init__(self, folder, patch, model="Raspberry Pi 5 Model B", label="pinctrl-rp1"):
        self.folder, self.jumpers, self._claimed = Path(folder), {}, set()
        self.listening, self._quiet_t = threading.Event(), 0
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

    def pulse(self, line, t, *, lost=False):
        """A falling edge. One that is lost, as in a full buffer, still uses up its number."""
        number = next(self._numbers)
        if not lost:
            self._edges.put(
                gpiod.EdgeEvent(
                    gpiod.EdgeEvent.Type.FALLING_EDGE.value, int(t * 1e9), line, number, 0
                )
            )

    def wiegand(self, bits, d0=20, d1=21, lose=(), every_s=0.001):
        """The frame has just ended."""
        start_t = max(time.monotonic() - len(bits) * every_s, self._quiet_t)
        for place, bit in enumerate(bits):
            self.pulse(d1 if bit == "1" else d0, start_t + place * every_s, lost=place in lose)
        self._quiet_t = start_t + len(bits) * every_s + 0.03

    def _edge_request(self, settings, event_buffer_size):
        assert (settings.edge_detection, event_buffer_size) == (gpiod.line.Edge.FALLING, 1024)
        self._numbers, self._edges, ready = count(1), queue.Queue(), []
        self.listening.set()

        def wait(timeout_s):
            with suppress(queue.Empty):
                ready.append(self._edges.get(timeout=timeout_s))
            return bool(ready)

        def read(_):
            events = [ready.pop(), *(self._edges.get() for _ in range(self._edges.qsize()))]
            # Each line has its own thread in the kernel, so their events come out of order.
            return sorted(events, key=lambda event: event.line_offset)

        return SimpleNamespace(
            wait_edge_events=wait, read_edge_events=read, release=self.listening.clear
        )

    def _request(self, path, config, consumer, event_buffer_size=None):
        ((line, settings),) = config.items()
        if isinstance(line, tuple):
            return self._edge_request(settings, event_buffer_size)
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
