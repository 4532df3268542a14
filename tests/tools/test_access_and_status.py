"""Nobody gets a door by omission, and what the site says of a door is true."""

import csv
import errno
import json
import time
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from desk import CARD, PIN, Desk
from facelatch.store import unit
from facelatch.store.audit import Entry
from facelatch.store.door_notes import DoorNotes
from facelatch.store.unit_logs import record
from facelatch_tools.site.opening import unlock_site
from facelatch_tools.studio.workspace import Workspace
from scripted_site import PASSPHRASE, facelatch, scripted_models
from studio_client import Studio


@pytest.fixture
def desk(tmp_path):
    with scripted_models():
        yield Desk(tmp_path, ("Front", "Back"))


@pytest.fixture
def studio(desk):
    with closing(Workspace(desk.site, 600)) as workspace:
        workspace.unlock(PASSPHRASE)
        yield Studio(workspace)


@pytest.mark.parametrize("options", [(), ("--groups", "none")])
def test_at_a_site_with_groups_a_new_person_has_no_doors(desk, studio, options):
    desk.does("groups", "set", "Staff", "--door", "Front")
    assert desk.does("add", "Cat", "--card", CARD, *options)[0]["doors"] == []
    assert (desk.why("Cat")["admitted"], desk.person("Ann")["doors"]) == (False, None)
    assert "People with no doors" in studio.get("/")
    assert "has groups" in str(desk.refusal("doors", "for-new-people", "all"))


def test_a_row_with_no_department_gets_no_doors_even_from_the_first_sheet(desk):
    (sheet := desk.folder / "staff.csv").write_text("Name,Department\nCat,\nDan,Sales\n")
    (photos := desk.new_path()).mkdir()
    desk.does("import", photos, "--sheet", sheet)
    assert desk.person("Cat")["doors"] == []


def test_a_pin_that_opens_alone_is_one_persons(desk):
    desk.does("doors", "edit", "Front", "--needs", "pin")
    desk.does("edit", "Ann", "--pin", PIN)
    assert "Choose another" in str(desk.refusal("edit", "Bob", "--pin", PIN))
    desk.does("remove", "Ann")
    assert "Choose another" in str(desk.refusal("edit", "Bob", "--pin", PIN))


def test_a_pin_that_was_once_shared_never_opens_alone(desk):
    for who in "Ann", "Bob":
        desk.does("edit", who, "--pin", PIN)
    desk.does("remove", "Bob")
    desk.does("doors", "edit", "Front", "--needs", "pin")
    desk.trip()
    assert (desk.opens(), "face+pin" in desk.why("Ann")["text"]) == (set(), True)
    desk.does("edit", "Ann", "--pin", PIN)
    assert "face+pin" in desk.why("Ann")["text"]
    desk.does("edit", "Ann", "--pin", PIN[::-1])
    assert "with pin" in desk.why("Ann")["text"]


def test_giving_a_group_a_door_again_keeps_its_hours(desk):
    desk.does("groups", "set", "Staff", "--door", "Back", "--hours", "Mon 08:00-18:00")
    (row,) = desk.does("groups", "set", "Staff", "--door", "Back", "--door", "Front")
    assert row["doors"] == {"Back": "Mon 08:00-18:00", "Front": "all"}


@pytest.mark.parametrize("change", [("--needs", "card"), ("--end", "none"), ("--card", CARD)])
def test_a_guest_keeps_an_end_and_has_only_a_code(desk, change):
    desk.does("guest", "Plumber", "--doors", "Front", "--end", "2099-01-01")
    assert "is a guest" in str(desk.refusal("edit", "Plumber", *change))


def test_giving_up_one_old_unit_gives_up_no_other_of_that_name(desk):
    desk.does("doors", "remove", "Back")
    desk.units.pop("Back")
    desk.new_code("Back")
    account = desk.trip()["Back"]["account"] or desk.does("doors", "list")[0]["account"]
    desk.new_code("Back", "--again")
    assert "could mean 2 old units" in str(desk.refusal("doors", "forget", "Back"))
    desk.does("doors", "forget", account[:8])
    (removed,) = (row for row in desk.does("doors", "list") if row["removed"])
    assert removed["could_still_get_in"] == ["Ann", "Bob"]


@pytest.mark.parametrize("said_so", [False, True])
def test_a_code_that_no_unit_answered_is_not_called_an_old_unit(desk, said_so):
    desk.does("doors", "add", "Lab")
    desk.trip()
    desk.new_code("Lab", "--again", *["--unused"] * said_so)
    if not said_so:
        (problem,) = desk.trip()["Lab"]["problems"]
        assert ("old unit" in problem, "If the code was never used" in problem) == (False, True)
        desk.does("doors", "forget", "Lab")
    status = desk.trip()["Lab"]
    assert (status["problems"], status["up_to_date"]) == ([], True)


def test_a_lockdown_shows_everywhere(desk, studio):
    desk.does("edit", "Bob", "--in-lockdown", "yes")
    facelatch("lockdown", "on", "--state", desk.units["Front"])
    assert [row["lockdown"] for row in desk.trip().values()] == [False, True]
    assert [desk.why(who)["reason"] for who in ("Ann", "Bob")] == ["lockdown", None]
    assert all("Locked down" in studio.get(page) for page in ("/", "/doors"))


def test_an_older_receipt_does_not_replace_a_newer_condition(desk):
    old_receipts = {path: path.read_bytes() for path in desk.stick.rglob("*.receipt")}
    facelatch("lockdown", "on", "--state", desk.units["Front"])
    facelatch("unit", "sync", desk.stick, "--state", desk.units["Front"])
    desk.does("stick", "read", desk.stick)
    for path, data in old_receipts.items():
        path.write_bytes(data)
    assert desk.does("stick", "read", desk.stick)[1]["lockdown"]


def test_why_knows_of_an_unset_clock_and_of_a_start_that_has_passed(desk, monkeypatch):
    desk.does("edit", "Ann", "--start", "2015-01-01")
    desk.does("edit", "Bob", "--end", "2099-01-01")
    desk.trip()
    monkeypatch.setattr("facelatch.devices.clock.WallClock._source", lambda _: None)
    assert desk.trip()["Front"]["clock_is_unset"]
    assert [desk.why(who)["reason"] for who in ("Ann", "Bob")] == [None, "no_clock"]


def test_why_knows_of_a_spent_code(desk):
    (guest,) = desk.does("guest", "Plumber", "--doors", "Front", "--end", "2099-01-01", "--once")
    (used := desk.units["Front"] / "used-codes").mkdir()
    (used / guest["id"]).touch()
    desk.trip()
    assert desk.why("Plumber")["reason"] == "code_used"


def test_an_open_period_in_the_units_own_config_is_known(desk):
    (desk.units["Front"] / "config.toml").write_text('[door]\nopen_periods = "00:00-24:00"')
    desk.does("edit", "Ann", "--suspended", "yes")
    assert desk.trip()["Front"]["stands_open"] == "Mon-Sun 00:00-24:00"
    assert "stands open for everyone" in desk.why("Ann")["text"]
    statuses = desk.does("doors", "edit", "Front", "--open", "never")
    assert "may still stand open" in statuses[1]["problems"][0]


def test_a_withdrawal_gets_through_on_a_full_disk(desk, monkeypatch):
    DoorNotes(state := desk.units["Front"]).renew_reserve()
    write_whole = unit.write_whole

    def only_with_the_reserves_room(path, data):
        if (state / "log-reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        write_whole(path, data)

    monkeypatch.setattr(unit, "write_whole", only_with_the_reserves_room)
    desk.does("remove", "Ann")
    desk.trip("Front")
    assert desk.opens() == {("Bob", "Bob 0")}


def test_someone_who_was_added_twice_is_exported_and_erased_whole(desk, studio):
    first = desk.person("Ann")["id"]
    record(desk.units["Front"], [Entry(time.time(), True, "granted", first, "score=0.8")])
    desk.trip()
    desk.does("remove", "Ann")
    second = desk.enrols("Ann", "Ann 1")[0]["id"]
    assert "--same-person" in str(desk.refusal("export", second, "--out", desk.new_path()))
    assert "It is the same person" in studio.post(f"/people/{second}/erase")
    desk.does("export", "Ann", "--same-person", "--out", out := desk.new_path())
    with zipfile.ZipFile(out) as archive:
        assert "granted" in [row["event"] for row in json.loads(archive.read("log.json"))]
    studio.post("/settings/backup")
    (download,) = studio.workspace.held.downloads.values()
    assert "has been erased" in studio.post(f"/people/{second}/erase", answer="--same-person")
    assert ("Ann" in str(desk.does("log")), download.exists()) == (False, False)


def test_the_backup_that_a_new_passphrase_leaves_forgets_whoever_is_erased(desk):
    (row,) = desk.does("passphrase")
    desk.does("erase", "Ann", "--yes")
    desk.site = desk.new_path()
    desk.does("restore", row["file"])
    assert [row["person"] for row in desk.does("people")] == ["Bob"]


@pytest.mark.parametrize(
    ("typed", "said"),
    [("GMT+3", "is an offset"), ("localtime", "not a time"), ("Europe/Berln", "Europe/Berlin?")],
)
def test_a_wrong_time_zone_gets_no_wrong_hint(desk, typed, said):
    refusal = str(desk.refusal("doors", "edit", "Front", "--timezone", typed))
    assert (said in refusal, "Etc/" in refusal) == (True, False)


def test_a_removed_door_holds_on_to_no_schedule(desk):
    desk.does("schedules", "set", "Days", "--hours", "08:00-18:00")
    desk.does("groups", "set", "Staff", "--door", "Back", "--hours", "Days")
    desk.does("doors", "remove", "Back")
    desk.does("schedules", "remove", "Days")
    assert desk.does("schedules", "list") == []


def test_a_night_shift_is_drawn_unlike_the_same_hours_split_at_midnight(studio):
    night, split = (
        studio.post("/week", hours=hours)
        for hours in ("Mon 22:00-06:00", "Mon 22:00-24:00; Tue 00:00-06:00")
    )
    assert ["holidays" in page and "carried" in page for page in (night, split)] == [True, False]


def test_a_panels_answers_are_found_as_grants_and_denials_and_a_fault_is_whole(desk, studio):
    ann, fault = desk.person("Ann")["id"], "cause=Bad shape, rank=3, want=4"
    entries = [("panel", ann, f"result={result}") for result in ("granted", "denied", "offline")]
    entries += [("fault", None, fault)]
    record(desk.units["Front"], [Entry(time.time(), True, *entry) for entry in entries])
    desk.trip()
    assert [len(desk.does("log", "--event", event)) for event in ("granted", "denied")] == [1, 2]
    assert "let in by the panel" in studio.get("/log?event=granted")
    assert "refused by the panel" in studio.get("/log/refusals")
    assert desk.does("log", "--event", "fault")[0]["text"] == "A fault: Bad shape, rank=3, want=4."


def test_the_logs_sheet_has_staff_numbers(desk):
    desk.does("edit", "Ann", "--number", "0063")
    desk.does("log", "--person", "Ann", "--csv", file := desk.new_path())
    row = next(csv.DictReader(Path(file).read_text("utf-8-sig").splitlines()))
    assert (row["staff_number"], "number" in row, "entry" in row) == ("0063", False, True)


def test_opening_a_site_writes_nothing(desk):
    desk.does("doors", "add", "Own", "--state", own := desk.new_path())
    record(own, [Entry(time.time(), True, "started")])
    before = (desk.site / "site.db").read_bytes()
    unlock_site(desk.site, PASSPHRASE).vault.close()
    assert (desk.site / "site.db").read_bytes() == before
