"""A wedged camera, whose calls stop all of Python for 5 s, beside a door that is unlocked."""

import ctypes
import threading
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from facelatch.devices import realsense
from facelatch.devices.interlock import Interlock, RelayIsOnError
from rig import FIRE, until


@pytest.mark.parametrize("by", ["exit button", "fire"])
def test_no_camera_call_begins_while_the_relay_is_on(door, monkeypatch, by):
    calls, wedged = [], threading.Event()

    def query_devices():
        calls.append(door.unlocked)
        if wedged.is_set():
            wedged.clear()
            ctypes.PyDLL(None).sleep(5)  # with the GIL held, as librealsense does
        return []

    library = MagicMock(context=lambda: SimpleNamespace(query_devices=query_devices))
    monkeypatch.setattr(realsense, "_library", lambda: library)
    door.camera = realsense.D435(interlock=(interlock := Interlock()))
    door.start(interlock=interlock)
    until(lambda: calls)
    door.presses_exit() if by == "exit button" else door.chip.drive(FIRE, 0)
    door.relay_has_been(0, 1)
    wedged.set()
    time.sleep(1)
    door.chip.drive(FIRE, 1)
    door.relay_has_been(0, 1, 0)
    until(lambda: not wedged.is_set())
    door.stop()
    assert not any(calls)


def test_the_relay_waits_for_a_call_but_not_for_one_that_lets_python_run():
    interlock = Interlock()
    with interlock.camera_call():
        assert [interlock.relay_may_be_on() for _ in range(5)] == [False] * 3 + [True] * 2
    with pytest.raises(RelayIsOnError), interlock.camera_call():
        pass
    interlock.relay_is_off()
    with interlock.camera_call():
        pass
