import threading
from contextlib import closing
from itertools import count

import pytest

from facelatch.devices.backlog import BACKLOG_FRAMES, with_backlog
from facelatch.errors import FacelatchError


@pytest.mark.parametrize("missed", [BACKLOG_FRAMES, 50])
def test_a_busy_reader_gets_the_last_few_frames_in_order(missed):
    busy, all_sent = threading.Event(), threading.Event()

    def camera():
        yield "first"
        busy.wait()
        yield from range(missed)
        all_sent.set()

    frames = with_backlog(camera())
    assert next(frames) == "first"
    busy.set()
    all_sent.wait()
    assert list(frames) == list(range(missed - BACKLOG_FRAMES, missed))


def test_a_camera_that_fails_raises_in_the_reader():
    def camera():
        yield "last"
        raise FacelatchError("Unplugged.")

    frames = with_backlog(camera())
    assert next(frames) == "last"
    with pytest.raises(FacelatchError, match="Unplugged"):
        next(frames)


def test_closing_leaves_the_camera_free_to_be_stopped():
    before = set(threading.enumerate())
    with closing(with_backlog(count())) as frames:
        next(frames)
        (reader,) = set(threading.enumerate()) - before
    assert not reader.is_alive()
