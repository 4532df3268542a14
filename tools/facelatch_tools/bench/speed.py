"""CPU time a frame on one thread, beside the thesis's dlib stack on the same frames."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from facelatch.core.events import Grant
from facelatch.errors import FacelatchError
from facelatch.frame import Frame
from facelatch.running.loop import Step
from facelatch.running.replay import Replay
from facelatch.store.config import Config
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch.vision.observer import Networks
from facelatch_tools.bench.tables import Row
from facelatch_tools.site.portraits import Portraits

_ROUNDS = 3

Contender = Callable[[Sequence[Frame]], object]


def speed(
    networks: Networks, visits: Iterable[Sequence[Frame]], predictor: Path | None
) -> Iterator[Row]:
    """Time each visit whole, and its attempt alone: the costliest frames, up to the grant."""
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    portraits, peers = Portraits(networks.pack), [_dlib(predictor)] if predictor else []
    totals: dict[str, list[list[float]]] = {"whole visits": [], "up to the grant": []}
    with threadpool_limits(1):
        for frames in visits:
            crops = portraits.crops_from(frames)
            template = unit(np.sum([portraits.embed(crop) for crop in crops], axis=0))
            roster = Roster(networks.embedder.tag, ["member"], template[np.newaxis])

            def ours(frames: Sequence[Frame], roster: Roster = roster) -> list[Step]:
                steps: list[Step] = []
                list(Replay(networks, roster, Config()).play(frames, steps.append))
                return steps

            totals["whole visits"].append(_timed(frames, [ours, *peers]))
            grants = [any(isinstance(e, Grant) for e in step.events) for step in ours(frames)]
            if any(grants):
                attempt = frames[: grants.index(True) + 1]
                totals["up to the grant"].append(_timed(attempt, [ours, *peers]))
    for part, timings in totals.items():
        if timings:
            count, ours_ms, *peer_ms = np.sum(timings, axis=0).tolist()
            yield {
                "timed": part,
                "frames": int(count),
                "cpu_ms_a_frame": ours_ms / count,
                "dlib_cpu_ms_a_frame": peer_ms[0] / count if peers else None,
                "share_of_dlib": ours_ms / peer_ms[0] if peers else None,
            }


def _timed(frames: Sequence[Frame], contenders: list[Contender]) -> list[float]:
    """The frame count, and milliseconds for each contender. Taking turns evens out busy spells."""

    def cpu_ms(contender: Contender) -> float:
        start = time.process_time()
        contender(frames)
        return (time.process_time() - start) * 1000

    rounds = [[cpu_ms(contender) for contender in contenders] for _ in range(_ROUNDS)]
    return [len(frames), *np.median(rounds, axis=0)]


def _dlib(predictor: Path) -> Contender:
    try:
        import dlib

        detect, place = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(predictor))
    except (ImportError, RuntimeError) as error:
        raise FacelatchError(
            "dlib did not load. Install the `bench` extra, and give its 68-point predictor file."
        ) from error

    def run(frames: Sequence[Frame]) -> None:
        for frame in frames:
            grey = cv2.cvtColor(frame.color, cv2.COLOR_BGR2GRAY)  # twice as fast as colour
            for box in detect(grey, 0):
                place(grey, box)

    return run
