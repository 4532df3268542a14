"""What release 5ca0b8a stored opens whole, and its doors are named until they are upgraded."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

SITE, UNIT = ("--site", "site"), ("--state", "unit")


@pytest.fixture(scope="module")
def stored(first_release, photos, recording, tmp_path_factory):
    """A site, a backup, a stick with a receipt that has not been read, a unit and its log."""
    folder = tmp_path_factory.mktemp("stored")
    *_, door, _ = first_release.run(
        folder,
        ("init", *SITE),
        ("enroll", "Collins", photos / "collins.jpg", *SITE),
        ("enroll", "Hopper", photos / "hopper.jpg", *SITE),
        ("edit", "Hopper", "--hours", "Sat 22:00-06:00", "--end", "2099-12-31", *SITE),
        ("edit", "Hopper", "--action", "smile", "--consent", "signed form", *SITE),
        ("holidays", "--add", "2027-05-01", *SITE),
        ("doors", "add", "Front", "--timezone", "Europe/Berlin", *SITE),
        ("stick", "write", "stick", *SITE),
    )
    first_release.run(folder, ("unit", "pair", "stick", "--code", door["code"], *UNIT))
    (folder / "unit/config.toml").write_text("[door]\nunlock_s = 1")
    (folder / "unit/failures").write_text("2")
    first_release.run(
        folder,
        ("unit", "sync", "stick", *UNIT),
        ("run", "--recording", recording, *UNIT),
        ("unit", "sync", "stick", *UNIT),
        ("backup", "backup", *SITE),
    )
    return folder


def same_time(old, new):
    """A log's times are now in the door's own zone."""
    same = "time" in old and datetime.fromisoformat(old["time"]) == datetime.fromisoformat(
        new["time"]
    )
    return {"time": old["time"]} if same else {}


def same_fields(old_rows, new_rows):
    """A later release may add fields."""
    return [
        {key: new[key] for key in old} | same_time(old, new)
        for old, new in zip(old_rows, new_rows, strict=True)
    ]


def test_what_the_release_stored_opens_whole(stored, first_release, facelatch, recording, tmp_path):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    assert facelatch("restore", "backup", "--site", "restored").status == 0
    people, log = (
        first_release.run(stored, command) for command in (("people", *SITE), ("log", *UNIT))
    )
    assert (len(people), "granted" in [row["event"] for row in log]) == (2, True)
    for site in "site", "restored":
        assert same_fields(people, facelatch("people", "--site", site, "--json").rows) == people
        assert "2027-05-01" in facelatch("holidays", "--site", site).out
    assert same_fields(log, facelatch("log", *UNIT, "--json").rows) == log
    assert facelatch("stick", "read", "stick", *SITE, "--json").rows[0]["paired"]
    collected = [row for row in facelatch("log", *SITE, "--json").rows if row["number"]]
    assert same_fields(log, collected) == log

    # An upgraded door, before it has had a new stick.
    assert "GRANTED to Collins" in facelatch("replay", recording, *UNIT).out


def test_an_old_door_is_named_with_who_could_get_in_until_it_is_upgraded(
    stored, first_release, facelatch, recording, tmp_path
):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    facelatch("remove", "Collins", *SITE)
    facelatch("stick", "write", "stick", *SITE)
    first_release.run(tmp_path, ("unit", "sync", "stick", *UNIT))
    (status,) = facelatch("stick", "read", "stick", *SITE, "--json").rows
    assert (status["up_to_date"], status["could_still_get_in"]) == (False, ["Collins"])
    assert "Upgrade it" in status["problems"][0]

    # Once it is upgraded, the same stick gives it the removal.
    assert facelatch("unit", "sync", "stick", *UNIT, "--json").rows[0]["people"] == 1
    assert facelatch("stick", "read", "stick", *SITE, "--json").rows[0]["up_to_date"]
    assert "GRANTED" not in facelatch("replay", recording, *UNIT).out


def test_a_restored_site_gives_nothing_back_at_a_door_that_kept_no_copy(
    stored, first_release, facelatch, recording, tmp_path
):
    def trip():
        facelatch("stick", "write", "stick", "--site", "restored")
        facelatch("unit", "sync", "stick", *UNIT)
        return facelatch("stick", "read", "stick", "--site", "restored", "--json").rows[0]

    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    suspend = "edit", "Collins", "--suspended", "yes"
    first_release.run(
        tmp_path,
        (*suspend, *SITE),
        ("stick", "write", "stick", *SITE),
        ("unit", "sync", "stick", *UNIT),
    )
    facelatch("restore", "backup", "--site", "restored")
    assert "recover --accept" in trip()["problems"][0]
    assert "recover --accept" in trip()["problems"][0]
    assert "DENIED to Collins" in facelatch("replay", recording, *UNIT).out
    facelatch(*suspend, "--site", "restored")
    facelatch("recover", "--accept", "--site", "restored")
    assert trip()["up_to_date"]


def test_a_name_is_erased_from_an_old_log_and_its_chain_still_checks(stored, facelatch, tmp_path):
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    facelatch("erase", "Collins", "--yes", *SITE)
    for command in ("stick", "write", "stick", *SITE), ("unit", "sync", "stick", *UNIT):
        assert facelatch(*command).status == 0
    assert facelatch("stick", "read", "stick", *SITE, "--json").rows[0]["up_to_date"]
    for where in SITE, UNIT:
        ran = facelatch("log", *where)
        assert (ran.status, "Collins" in ran.out, "was let in" in ran.out) == (0, False, True)
    assert not any(b"Collins" in path.read_bytes() for path in (tmp_path / "unit").glob("*.*"))
    with closing(sqlite3.connect("unit/log.db")) as db, db:
        db.execute("UPDATE entries SET unix_s = 1 WHERE event = 'granted'")
    assert "tampered" in facelatch("log", *UNIT).complaint
