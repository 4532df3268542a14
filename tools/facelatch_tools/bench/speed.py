"""CPU time a frame on one thread, beside the thesis's dlib stack on the same frames."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from facelatch.core.events import Grant, State, StateChange
from facelatch.errors import FacelatchError
from facelatch.frame import Frame
from facelatch.loop import Replay, Step
from facelatch.store.config import Config
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch.vision.observer import Networks
from facelatch_tools.bench.tables import Row
from facelatch_tools.site.portraits import Portraits

_ROUNDS = 7


def speed(networks: Networks, frames: Sequence[Frame], predictor: Path | None) -> Iterator[Row]:
    """Time one whole attempt, up to the grant, of the person in the frames."""
    from threadpoolctl import threadpool_limits

    portraits = Portraits(networks.pack)
    template = unit(np.sum([portraits.embed(c) for c in portraits.crops_from(frames)], axis=0))
    roster = Roster(networks.embedder.tag, ["member"], template[np.newaxis])
    steps: list[Step] = []
    for event in Replay(networks, roster, Config()).play(frames, steps.append):
        if isinstance(event, Grant):
            break
    else:
        raise FacelatchError("The door does not open for this recording. Give one of a blink.")
    first = next(i for i, s in enumerate(steps) if StateChange(s.frame.t, State.DETECT) in s.events)
    attempt = frames[first : len(steps)]

    def ours() -> None:
        list(Replay(networks, roster, Config()).play(attempt))

    contenders = {"facelatch": ours}
    if predictor:
        contenders["dlib HOG and 68 landmarks"] = _dlib(attempt, predictor)
    cv2.setNumThreads(1)
    with threadpool_limits(1):  # in turns, so that a busy spell slows both alike
        seconds = np.median([[_cpu_s(f) for f in contenders.values()] for _ in range(_ROUNDS)], 0)
    for name, total_s in zip(contenders, seconds.tolist(), strict=True):
        yield {
            "method": name,
            "frames": len(attempt),
            "cpu_ms_a_frame": total_s * 1000 / len(attempt),
            "share_of_dlib": total_s / float(seconds[-1]) if predictor else None,
        }


def _dlib(frames: Sequence[Frame], predictor: Path) -> Callable[[], None]:
    try:
        import dlib

        detect, place = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(predictor))
    except (ImportError, RuntimeError) as error:
        raise FacelatchError(
            "dlib did not load. Install the `bench` extra, and give its 68-point predictor file."
        ) from error

    def run() -> None:
        for frame in frames:
            grey = cv2.cvtColor(frame.color, cv2.COLOR_BGR2GRAY)
            for box in detect(grey, 0):
                place(grey, box)

    return run


def _cpu_s(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
