"""A site that lives on its door's own unit."""

import time

from facelatch.maintenance import own_camera
from facelatch.store.audit import Entry
from facelatch.store.unit import Storage
from facelatch.store.unit_logs import record
from rig import until

SITE = "--site", "site"


def test_every_change_is_at_the_door_when_its_command_ends(
    facelatch, site, recording, tmp_path, quick_self_test, monkeypatch
):
    def opens():
        return "GRANTED" in facelatch("replay", recording, "--state", "unit").out

    assert "at once" in facelatch("doors", "add", "Front", "--state", "unit", *SITE).out
    assert opens()
    assert "already paired" in facelatch("doors", "add", "Back", "--state", "unit", *SITE).complaint
    facelatch("backup", "backup", *SITE)
    assert "still get in" not in facelatch("edit", "Collins", "--suspended", "yes", *SITE).out
    assert not opens()
    record(tmp_path / "unit", [Entry(time.time(), True, "denied", None, "reason=unknown")])
    assert "not enrolled" in facelatch("log", "--event", "denied", *SITE).out

    assert "recover --state" in facelatch("restore", "backup", "--site", "again").out
    facelatch("recover", "--state", "unit", "--site", "again")
    assert not opens()
    assert "SUSPENDED" in facelatch("people", "--site", "again").out
    monkeypatch.setenv("FACELATCH_NEW_PASSPHRASE", "correct horse")
    before = Storage(tmp_path / "unit").identity().site_keys
    facelatch("passphrase", "--site", "again")
    assert Storage(tmp_path / "unit").identity().site_keys != before
    (row,) = facelatch("doors", "list", "--site", "again", "--json").rows
    assert row["up_to_date"]


def test_the_running_door_lends_its_camera_and_takes_it_back(door, visit, monkeypatch):
    in_use, frames = [], door.camera.frames

    def held_by_the_door():
        in_use.append(True)
        try:
            yield from frames()
        finally:
            in_use.pop()

    class Camera:
        def __init__(self, wide):
            until(lambda: not in_use, 10)

        def frames(self):
            yield from visit

    door.camera.frames = held_by_the_door
    monkeypatch.setattr(own_camera, "D435", Camera)
    door.start()
    until(lambda: in_use and own_camera.status_socket.ask(door.storage.folder, "status"))
    assert len(own_camera.frames_to_enrol(door.storage.folder)) == len(visit)
    door.member_comes()
    door.relay_has_been(0, 1, 0)
