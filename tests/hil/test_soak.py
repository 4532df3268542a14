"""Visits and faults at random, as fast as the running door takes them. See `--soak-frames`."""

import random
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from facelatch.devices import clock
from facelatch.errors import FacelatchError
from facelatch.running import camera_worker, log_writer
from facelatch.store.audit import LogError
from rig import RELAY, Rig, empty_doorway, until


def usage():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * 4096 / 1e6, len(list(Path("/proc/self/fd").iterdir()))


def test_soak(office, visit, film, hopper, monkeypatch, request):
    monkeypatch.setattr(camera_worker, "BACKOFF_S", [0])
    monkeypatch.setattr(clock, "_EVER_SYNCHRONISED", office.stick)
    rng, total, record = (
        random.Random(0),
        request.config.getoption("--soak-frames"),
        log_writer.record,
    )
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
        record(*given)

    def frames():
        nonlocal now, shown
        while shown < total:
            name = rng.choice([*scenes, "member", "unplugged"])
            visits.append((now, name))
            usages.append(usage())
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
    (early_mb, early_fds), (late_mb, late_fds) = (
        map(min, zip(*part, strict=True)) for part in (usages[5:12], usages[-5:])
    )
    print(
        f"{shown} frames, {Counter(name for _, name in visits)}, {grants}, {len(reported)} events"
    )
    print(f"{early_mb:.0f} to {late_mb:.0f} MB, {early_fds} to {late_fds} descriptors")
    assert (late_mb - early_mb < 30, late_fds) == (True, early_fds)
