"""Visits and faults at random, as fast as the running door takes them. See `--soak-frames`."""

import os
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pytest

from facelatch.devices import clock
from facelatch.errors import FacelatchError
from facelatch.running import camera_worker, log_writer
from facelatch.store.audit import LogError
from rig import RELAY, Rig, empty_doorway, until


def memory_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def open_descriptors():
    found = set()
    for path in list(Path("/proc/self/fd").iterdir()):
        with suppress(FileNotFoundError):
            found.add((path.name, str(path.readlink())))
    return found


def left_open_since(before):
    """Other threads of the test process open files for a moment. A leak is there at every look."""
    new = open_descriptors() - before
    for _ in range(20):
        if new:
            time.sleep(0.1)
            new &= open_descriptors()
    return new


def test_soak(soak, request):
    assert soak(request.config.getoption("--soak-frames")) == set()


def test_the_soak_finds_a_leak(soak, tmp_path):
    (file := tmp_path / "leaked").touch()
    leaked = soak(2500, at_each_write=lambda: os.open(file, os.O_RDONLY))
    assert {target for _, target in leaked} == {str(file)}
    for number, _ in leaked:
        os.close(int(number))


@pytest.fixture
def soak(office, visit, film, hopper, monkeypatch):
    return partial(run_a_soak, office, visit, film, hopper, monkeypatch)


def run_a_soak(office, visit, film, hopper, monkeypatch, total, at_each_write=lambda: None):
    """Return the descriptors that the door left open."""
    monkeypatch.setattr(camera_worker, "BACKOFF_S", [0])
    monkeypatch.setattr(clock, "_EVER_SYNCHRONISED", office.stick)
    rng, record = random.Random(0), log_writer.record
    empty = list(islice(empty_doorway(visit[0]), 2))
    scenes = {
        "member": visit,
        "stranger": list(film("live", hopper)),
        "mask": list(film("nose-cut-out")),
        "swap": list(film("swap-around")),
        "frozen": visit[:10] + visit[10:11] * 120,
        "garbage": [*visit[:30], replace(visit[30], color=visit[30].color[:0]), *visit[31:]],
    }
    now, shown, visits, usages = 0.0, 0, [], []

    def sometimes_full(*given):
        if shown < total and len(visits) % 7 == 3:
            raise LogError("database or disk is full")
        at_each_write()
        record(*given)

    def frames():
        nonlocal now, shown
        while shown < total:
            name = rng.choice([*scenes, "member", "unplugged"])
            visits.append((now, name))
            usages.append(memory_mb())
            if name == "unplugged":
                now += 2
                raise FacelatchError("No camera.")
            for frame in scenes[name] + empty * rng.randint(20, 300):
                now, shown = now + 1 / 30, shown + 1
                yield replace(frame, t=now)

    def let_a_lease_run_out():
        nonlocal now
        now += 2

    monkeypatch.setattr(log_writer, "record", sometimes_full)
    office.deliver()
    door = Rig(office, visit, monkeypatch.setattr)
    door.camera.frames, door.camera.reset = frames, let_a_lease_run_out
    before = open_descriptors()
    door.start(pins="", clock=lambda: now)
    try:
        until(lambda: shown >= total, seconds=total / 10)
    finally:
        door.stop()

    def visitor_at(t):
        return next(name for since_t, name in reversed(visits) if since_t < t)

    grants = Counter(visitor_at(row["t"]) for row in door.rows if row["event"] == "granted")
    assert list(grants) == ["member"]
    assert door.chip.history(RELAY) == [0, 1] * grants["member"] + [0]
    reported = [row["event"] for row in door.rows if row["event"] not in ("state", "hint")]
    assert Counter(door.logged()[3:]) - Counter(reported) == {"stopped": 1}
    assert not Counter(reported) - Counter(door.logged())
    early_mb, late_mb = min(usages[5:12]), min(usages[-5:])
    print(
        f"{shown} frames, {Counter(name for _, name in visits)}, {grants}, {len(reported)} events"
    )
    print(f"{early_mb:.0f} to {late_mb:.0f} MB")
    assert late_mb - early_mb < 30
    return left_open_since(before)
