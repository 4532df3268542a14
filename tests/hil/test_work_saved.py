"""The door skips work that it can spare, and no check with it."""

from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import numpy as np

from facelatch.core.events import Identified
from facelatch.running.replay import Replay
from facelatch.store.config import Config
from facelatch.vision.detectors import YuNet
from facelatch.vision.embedder import Embedder
from facelatch_tools.lab.bench.attempts import play
from rig import empty_doorway


def counting(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_the_door_opens_on_the_frame_of_reopening_for_one_more_embedding(networks, roster, visit):
    counts, steps = [], []
    with counting(Embedder, "embed") as embed:

        def watch(step):
            counts.append(embed.call_count)
            steps.append(step)

        list(Replay(networks, roster, Config()).play(visit, watch))
    last = next(
        n for n, step in enumerate(steps) if any(isinstance(e, Identified) for e in step.events)
    )
    assert counts[0] == 0 < counts[last // 2]
    assert np.diff(counts).max() == counts[last] - counts[last - 1] == 1
    before, at_last = (step.seen.face.eyes.left for step in steps[last - 1 : last + 1])
    assert before < 0.9 * at_last


def test_a_gap_of_half_a_second_after_a_glance_is_ordinary(networks, roster, visit):
    steps = []
    list(Replay(networks, roster, Config()).play(visit, steps.append))
    glance = next(n for n, step in enumerate(steps) if step.seen.glanced) + 1
    assert steps[glance].seen.glanced
    later_s = 0.49 - (visit[glance + 1].t - visit[glance].t)
    frames = visit[: glance + 1] + [replace(f, t=f.t + later_s) for f in visit[glance + 1 :]]
    events = list(Replay(networks, roster, Config()).play(frames))
    assert [str(e.state) for e in events if e.name == "state"].count("gate") == 1


def test_a_near_wall_is_seldom_searched_and_a_member_is_still_seen(networks, roster, visit):
    wall = [
        replace(frame, t=number / 30 - 20, depth=frame.depth // 3 + number % 2)
        for number, frame in enumerate(islice(empty_doorway(visit[0]), 600))
    ]
    with counting(YuNet, "__call__") as detect:
        outcome = play(wall + visit, networks, roster, Config())
    assert 20 < detect.call_count < 45
    assert outcome.gate_t < 0.1
    assert outcome.granted == "Collins"
