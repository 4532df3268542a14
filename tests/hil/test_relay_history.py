"""The relay's pin from start-up to shutdown, in replays on the real models."""

from dataclasses import replace

import numpy as np
import pytest

from facelatch.running.replay import Replay
from facelatch.store.config import Config, VisionConfig
from facelatch.vision.network import Network
from facelatch.vision.pack_networks import Networks
from office import variant

LOCKED_THROUGHOUT = [False]
OPENED_ONCE = [False, True, False]
DEFAULTS = Config()


def history(pins):
    return [bool(change.state) for change in pins.pin(17).states]


def replay(frames, networks, roster, config=DEFAULTS):
    door = Replay(networks, roster, config)
    return [event.row() for event in door.play(frames)], history(door.pins)


def of_kind(rows, kind, field):
    return [row[field] for row in rows if row["event"] == kind]


def test_a_member_unlocks_and_the_door_relocks_on_time(visit, networks, roster):
    rows, levels = replay(visit, networks, roster)
    states = ["idle", "detect", "gate", "depth", "blink", "recognize", "unlock"]
    assert of_kind(rows, "state", "state") == states
    assert of_kind(rows, "granted", "person") == ["Collins"]
    unlocked_t, relocked_t = of_kind(rows, "relay", "t")
    assert relocked_t - unlocked_t == pytest.approx(5, abs=0.002)
    assert levels == OPENED_ONCE


def test_a_stranger_never_moves_the_pin(film, hopper, networks, roster):
    rows, levels = replay(film("live", hopper), networks, roster)
    assert (of_kind(rows, "denied", "reason"), levels) == (["unknown"], LOCKED_THROUGHOUT)


def test_a_slow_camera_still_lets_a_member_in(visit, networks, roster):
    assert replay(visit[::2], networks, roster)[1] == OPENED_ONCE


@pytest.mark.parametrize("detector", ["hog", "lbp"])
def test_a_fallback_detector_is_as_strict(detector, visit, film, hopper, networks, roster):
    config = Config(VisionConfig(detector))
    rows, levels = replay(visit, networks, roster, config)
    assert (of_kind(rows, "detector", "detector"), levels) == ([], OPENED_ONCE)
    for frames, reason in (film("live", hopper), "unknown"), (film("no-depth"), "no_depth"):
        rows, levels = replay(frames, networks, roster, config)
        assert (of_kind(rows, "denied", "reason"), levels) == ([reason], LOCKED_THROUGHOUT)


@pytest.mark.parametrize(
    ("broken", "takeovers", "expected"),
    [(1, ["hog"], OPENED_ONCE), (2, ["hog", "lbp"], OPENED_ONCE), (3, ["hog", "lbp"], [False])],
)
def test_the_next_detector_takes_over(broken, takeovers, expected, pack, visit, roster):
    files = pack.contents.detector.file, pack.contents.hog_file, pack.contents.lbp_file
    rows, levels = replay(
        visit, Networks(variant(pack, dict.fromkeys(files[:broken], b"junk"))), roster
    )
    assert (of_kind(rows, "detector", "detector"), levels) == (takeovers, expected)


@pytest.mark.parametrize("model", ["mesh", "eyelids", "embedder"])
def test_a_model_that_fails_mid_attempt_denies(model, visit, networks, roster, monkeypatch):
    def frames():
        yield from visit[:20]
        broken, run = getattr(networks, model).network, Network.__call__
        monkeypatch.setattr(Network, "__call__", lambda n, p: 1 / 0 if n is broken else run(n, p))
        yield from (stepped_aside(frame) for frame in visit[20:])  # which calls for Face Mesh

    def stepped_aside(frame):
        return replace(frame, color=np.roll(frame.color, 15, 1), depth=np.roll(frame.depth, 15, 1))

    rows, levels = replay(frames(), networks, roster)
    assert (of_kind(rows, "denied", "reason"), levels) == (["fault"], LOCKED_THROUGHOUT)
