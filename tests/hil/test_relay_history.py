"""The relay's pin from start-up to shutdown, under the real loop and the real models."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import msgspec
import pytest
from gpiozero.pins.mock import MockFactory

from facelatch import loop
from facelatch.devices.relay import Relay
from facelatch.store.config import Config, DoorConfig, VisionConfig
from facelatch.store.pack import Pack
from facelatch.store.unit import provision
from facelatch.vision.network import Network
from facelatch.vision.observer import Networks

LOCKED_THROUGHOUT = [False]
OPENED_ONCE = [False, True, False]
DEFAULTS = Config()


def history(pins):
    return [bool(change.state) for change in pins.pin(17).states]


def replay(frames, networks, roster, config=DEFAULTS):
    door = loop.Replay(networks, roster, config)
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


def with_unloadable(pack, folder, names):
    """A pack that is intact, but holds models that this machine's runtime cannot load."""
    shutil.copytree(pack.folder, folder)
    hashes = dict(pack.manifest.sha256)
    for name in names:
        (folder / name).write_bytes(b"junk")
        hashes[name] = hashlib.sha256(b"junk").hexdigest()
    return Networks(Pack(folder, msgspec.structs.replace(pack.manifest, sha256=hashes)))


@pytest.mark.parametrize(
    ("broken", "takeovers", "expected"),
    [(1, ["hog"], OPENED_ONCE), (2, ["hog", "lbp"], OPENED_ONCE), (3, ["hog", "lbp"], [False])],
)
def test_the_next_detector_takes_over(broken, takeovers, expected, pack, tmp_path, visit, roster):
    files = pack.contents.detector.file, pack.contents.hog_file, pack.contents.lbp_file
    rows, levels = replay(visit, with_unloadable(pack, tmp_path / "pack", files[:broken]), roster)
    assert (of_kind(rows, "detector", "detector"), levels) == (takeovers, expected)


@pytest.mark.parametrize("model", ["mesh", "eyelids", "embedder"])
def test_a_model_that_fails_mid_attempt_denies(model, visit, networks, roster, monkeypatch):
    def frames():
        yield from visit[:20]
        broken, run = getattr(networks, model)._network, Network.__call__
        monkeypatch.setattr(Network, "__call__", lambda n, p: 1 / 0 if n is broken else run(n, p))
        yield from visit[20:]

    rows, levels = replay(frames(), networks, roster)
    assert (of_kind(rows, "denied", "reason"), levels) == (["fault"], LOCKED_THROUGHOUT)


class Live:
    """The real-time loop, with a camera that does `afterwards` once the door is open."""

    def __init__(self, networks, roster):
        self.pins, self.rows, self._parts = MockFactory(), [], (networks, roster)

    def run(self, visit, afterwards, unlock_s=1, late_s=0):
        def camera():
            start = time.monotonic() - late_s
            for frame in visit:
                time.sleep(max(0, start + frame.t - time.monotonic()))
                yield replace(frame, t=start + frame.t)
                if self.pins.pin(17).state:
                    afterwards()
                    return

        config = Config(door=DoorConfig(unlock_s))
        with Relay(17, self.pins) as relay:
            loop.run(camera(), *self._parts, config, relay, lambda e: self.rows.append(e.row()))


def test_the_lease_runs_out_while_the_camera_hangs(visit, networks, roster):
    door, while_hung = Live(networks, roster), []

    def hang():
        give_up_t = time.monotonic() + 20
        while door.pins.pin(17).state and time.monotonic() < give_up_t:
            time.sleep(0.01)
        while_hung.extend(history(door.pins))

    door.run(visit, hang)
    assert while_hung == history(door.pins) == OPENED_ONCE
    assert of_kind(door.rows, "relay", "unlocked") == [True, False]


def test_a_crash_during_an_unlock_drops_the_relay(visit, networks, roster):
    door = Live(networks, roster)
    with pytest.raises(ZeroDivisionError):
        door.run(visit, lambda: 1 / 0, unlock_s=30)
    assert history(door.pins) == OPENED_ONCE


def test_stale_frames_open_nothing(visit, networks, roster):
    door = Live(networks, roster)
    door.run(visit, print, late_s=10)
    assert of_kind(door.rows, "denied", "reason") == ["fault"]
    assert history(door.pins) == LOCKED_THROUGHOUT


def test_sigterm_during_an_unlock_locks_and_exits_cleanly(recording, pack, roster, tmp_path):
    provision(tmp_path, pack, roster)
    command = ["-m", "facelatch", "run", "--state", tmp_path, "--recording", recording, "--json"]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as door:
        levels = []
        for row in map(json.loads, door.stdout):
            if row["event"] == "relay":
                levels.append(row["unlocked"])
                if row["unlocked"]:
                    door.send_signal(signal.SIGTERM)
    assert (levels, door.returncode) == ([True, False], 0)
