"""Keeps the camera's last few frames, so that none is lost while an earlier one is measured."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future

from facelatch.frame import Frame

# A fifth of a second. librealsense lends 16 frames of each stream, and holds a few of them itself.
BACKLOG_FRAMES = 6


def with_backlog(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Read them in a thread of their own. A reader who falls further behind loses the oldest.

    Once this has ended or been closed, `frames` is no longer being read.
    """
    waiting, ended = deque[Frame](maxlen=BACKLOG_FRAMES), Future[None]()
    changed, closed = threading.Condition(), threading.Event()

    def read() -> None:
        try:
            for frame in frames:
                if closed.is_set():
                    break
                with changed:
                    waiting.append(frame)
                    changed.notify()
            ended.set_result(None)
        except Exception as error:  # noqa: BLE001  It is raised again in the caller's thread.
            ended.set_exception(error)
        with changed:
            changed.notify()

    def take() -> Frame | None:
        with changed:
            changed.wait_for(lambda: waiting or ended.done())
            return waiting.popleft() if waiting else ended.result()

    reader = threading.Thread(target=read, name="camera", daemon=True)
    reader.start()
    try:
        yield from iter(take, None)
    finally:
        closed.set()
        reader.join()
