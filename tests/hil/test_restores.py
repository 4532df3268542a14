"""A restored site gives nothing back, locks nobody out, and touches only what it is asked to."""

import hashlib
import shutil
import time
from contextlib import closing
from unittest.mock import patch

import pytest

from desk import CARD, OTHER_CARD, PIN, Desk
from facelatch.store.audit import Entry
from facelatch.store.unit import Storage
from facelatch.store.unit_logs import DAY_S, record
from facelatch_tools.studio.workspace import Workspace
from scripted_site import PASSPHRASE, facelatch, scripted_models, take_out
from studio_client import Studio

ANN, BOB = ("Ann", "Ann 0"), ("Bob", "Bob 0")


@pytest.fixture
def desk(tmp_path):
    with scripted_models():
        yield Desk(tmp_path, ("Front", "Back"))


def test_photos_that_were_replaced_do_not_come_back_with_a_new_embedder(desk):
    desk.back_up()
    desk.enrols("Ann", "Ann 1")
    take_out(desk.site, "Ann 0")
    desk.trip()
    desk.restore()
    desk.trip()
    desk.enrols("Ann", "Ann 2")
    desk.does("models", "use", desk.pack(tag="other"))
    assert desk.trip()["Front"]["up_to_date"]
    assert desk.opens() == {("Ann", "Ann 2"), BOB}


def test_a_photo_that_was_only_added_since_costs_no_photos(desk):
    desk.back_up()
    desk.enrols("Ann", "Ann 1")
    desk.trip()
    desk.restore()
    desk.trip(), desk.trip()
    assert (desk.person("Ann")["photos"], ("Ann", "Ann 1") in desk.opens()) == (1, True)


def test_taking_out_a_photo_is_a_withdrawal(desk):
    desk.enrols("Ann", "Ann 1")
    assert desk.person("Ann")["still_admitted_at"] == []
    desk.trip()
    take_out(desk.site, "Ann 1")
    assert desk.trip("Back")["Front"]["could_still_get_in"] == ["Ann"]
    assert desk.trip()["Front"]["up_to_date"]


def test_a_door_on_an_earlier_pack_keeps_no_template_of_a_withdrawn_photo(desk):
    desk.enrols("Ann", "Ann 1")
    desk.trip()
    for tag in "second", "third":
        desk.does("models", "use", desk.pack(tag=tag))
    take_out(desk.site, "Ann 1")
    desk.does("stick", "write", desk.stick)
    shutil.rmtree(next(desk.stick.glob("*/*/models")))
    facelatch("unit", "sync", desk.stick, "--state", desk.units["Front"])
    assert desk.opens() == {BOB}


def test_only_accepting_gives_up_on_a_door(desk):
    desk.back_up()
    desk.does("edit", "Ann", "--suspended", "yes")
    desk.trip("Front")
    desk.restore()
    desk.new_code("Front", "--again")
    assert "recover --accept" in str(desk.refusal("doors", "forget", "Front"))
    facelatch("unit", "reset", "--yes", "--state", desk.units["Front"])
    desk.trip()
    assert desk.opens() == set()
    assert desk.trip()["Front"]["up_to_date"]
    assert desk.opens() == {BOB}


def restore_from_the_lock_screen(desk, file, passphrase=PASSPHRASE):
    with closing(Workspace(desk.site, 600)) as workspace:
        studio = Studio(workspace)
        studio.client.post("/secret/upload?batch=b&name=x", data=file.read_bytes())
        return studio.post("/restore", backup="b", passphrase=passphrase)


def test_a_restore_from_the_lock_screen_goes_through_the_site(desk):
    desk.back_up()
    desk.does("edit", "Ann", "--suspended", "yes")
    desk.does("erase", "Bob", "--yes")
    desk.enrols("Cat", "Cat 0")
    assert "has been restored" in restore_from_the_lock_screen(desk, desk.folder / "backup")
    people = {row["person"]: (row["suspended"], row["photos"]) for row in desk.does("people")}
    assert people == {"Ann": (True, 1), "Cat": (False, 1)}


@pytest.mark.parametrize("new", [None, PASSPHRASE, "battery staple"])
def test_the_lock_screen_takes_no_backup_of_another_site_or_with_older_keys(desk, monkeypatch, new):
    if new:
        desk.back_up()
        monkeypatch.setenv("FACELATCH_NEW_PASSPHRASE", new)
        desk.does("passphrase")
    else:
        facelatch("init", "--site", desk.folder / "other")
        facelatch("backup", desk.folder / "backup", "--site", desk.folder / "other")
    assert "of another site" in restore_from_the_lock_screen(desk, desk.folder / "backup")


def test_a_site_that_no_longer_opens_can_be_restored_over(desk):
    desk.back_up()
    (desk.site / "site.db").write_bytes(b"rot" * 1000)
    assert "has been restored" in restore_from_the_lock_screen(desk, desk.folder / "backup")


@pytest.mark.parametrize("restored", [False, True])
def test_a_new_passphrase_ends_home_assistants_code(desk, restored):
    desk.does("doors", "edit", "Front", "--commands", "yes")
    desk.back_up()
    code = desk.does("doors", "home-code", "Front")[0]["code"]
    desk.trip()
    link = Storage(desk.units["Front"]).setup().link
    assert link.code_hash == hashlib.sha256(code.encode()).hexdigest()
    desk.restore() if restored else None
    desk.does("passphrase")
    for _ in range(2):
        desk.trip()
        assert Storage(desk.units["Front"]).setup().link.code_hash is None


@pytest.mark.parametrize("new_passphrase", [False, True])
def test_a_removal_that_waits_on_the_broker_is_read_before_it_is_overwritten(
    desk, broker, new_passphrase
):
    sync = "sync", "--broker", broker.start().url, "--wait", "0"
    desk.back_up()
    desk.does("remove", "Ann")
    desk.does(*sync)
    desk.restore()
    desk.does("passphrase") if new_passphrase else None
    desk.does(*sync)
    assert [row["person"] for row in desk.does("people")] == ["Bob"]


def test_a_stick_that_a_recovering_site_cannot_read_is_not_overwritten(desk):
    desk.back_up()
    lost_sites_stick = desk.stick
    desk.restore()
    next(lost_sites_stick.rglob("site.copy")).write_bytes(b"rot" * 100)
    assert "not overwritten" in str(desk.refusal("stick", "write", lost_sites_stick))


@pytest.mark.parametrize(
    "command",
    [
        ("add", "Cat", "--number", "7"),
        ("edit", "Ann", "--card", CARD),
        ("edit", "Ann", "--number", "7"),
        ("edit", "Ann", "--pin", PIN),
        ("edit", "Ann", "--in-lockdown", "yes"),
        ("guest", "Plumber", "--doors", "Front", "--end", "2099-01-01"),
        ("groups", "set", "Staff", "--door", "Front"),
        ("schedules", "set", "Days", "--hours", "08:00-18:00"),
        ("doors", "add", "Lab"),
        ("doors", "edit", "Front", "--open", "08:00-18:00"),
        ("doors", "edit", "Front", "--needs", "face, card, pin"),
        ("retention", "--days", "1"),
    ],
    ids=lambda command: " ".join(map(str, command[:3])),
)
def test_a_recovering_site_takes_only_withdrawals_and_says_why(desk, command):
    desk.back_up()
    desk.restore()
    assert "is recovering" in str(desk.refusal(*command))
    desk.does("edit", "Bob", "--end", "2030-01-01", "--consent", "refused: by email")
    desk.trip()
    desk.does(*command)


def test_two_copies_that_gave_out_the_same_card_and_number_settle_on_neither(desk):
    first, second = desk.site, shutil.copytree(desk.site, desk.folder / "copy")
    for desk.site, who in (first, "Ann"), (second, "Bob"):
        desk.does("edit", who, "--card", CARD, "--number", "7")
        desk.trip()
    desk.trip(), desk.trip()
    assert [(row["cards"], row["number"]) for row in desk.does("people")] == [([], None)] * 2
    assert desk.opens() == {ANN, BOB}


@pytest.mark.parametrize("how", ["restore", "unit", "site", "another pack", "broken pack"])
def test_a_packs_higher_threshold_stays(desk, how):
    desk.back_up()
    desk.does("models", "use", desk.pack(threshold=0.7))
    if how == "broken pack":
        desk.does("stick", "write", desk.stick)
        shutil.rmtree(next(desk.stick.glob("*/*/models")))
        facelatch("unit", "sync", desk.stick, "--state", desk.units["Front"])
    else:
        desk.trip()
    match how:
        case "restore":
            desk.restore()
        case "unit":
            facelatch("models", "rollback", "--state", desk.units["Front"])
        case "site":
            desk.does("models", "rollback")
        case "another pack":
            desk.does("models", "use", desk.pack())
    for _ in range(3):
        assert Storage(desk.units["Front"]).setup().roster.threshold == pytest.approx(0.7)
        desk.trip()
    desk.does("models", "use", desk.pack(), "--lower-threshold")
    desk.trip()
    assert Storage(desk.units["Front"]).setup().roster.threshold == 0.6


def test_a_recovery_locks_nobody_out(desk):
    desk.does("edit", "Ann", "--card", CARD)
    desk.does("edit", "Bob", "--end", "2020-01-01")
    desk.trip()
    desk.back_up()
    desk.does("edit", "Ann", "--revoke-card", CARD, "--card", OTHER_CARD)
    desk.does("edit", "Bob", "--end", "2099-01-01")
    desk.trip()
    desk.restore()
    desk.does("edit", "Ann", "--end", "2098-01-01")
    for door in "Front", "Front", "Back", "Front":
        desk.trip(door)
        assert desk.opens(door) == {ANN, BOB, ("Ann", OTHER_CARD)}


def test_whoever_a_door_keeps_out_until_the_recovery_ends_is_named(desk):
    desk.back_up()
    desk.enrols("Cat", "Cat 0")
    desk.does("stick", "write", stick := desk.stick)
    desk.restore()
    desk.does("stick", "read", stick)
    assert "it may refuse Cat" in str(desk.trip("Front")["Front"]["problems"])


def test_a_trial_restore_leaves_the_machines_own_door_alone_and_a_real_one_does_not(desk):
    unit = desk.folder / "own"
    desk.does("doors", "add", "Own", "--state", unit)
    desk.back_up()
    before, real = (unit / "roster.bin").read_bytes(), desk.site
    desk.site = desk.folder / "scratch"
    desk.does("restore", desk.folder / "backup")
    desk.does("remove", "Ann")
    assert (unit / "roster.bin").read_bytes() == before
    desk.site = real.rename(desk.folder / "moved")
    assert desk.does("remove", "Bob")[0]["still_admitted_at"] == ["Back", "Front"]
    desk.site = desk.site.rename(real)
    assert desk.restore()[0]["waiting_for"] == ["Back", "Front"]
    assert [row["person"] for row in desk.does("people")] == ["Ann"]


def test_a_new_embedder_is_refused_while_someone_has_no_photos_for_it(desk):
    desk.back_up()
    desk.enrols("Cat", "Cat 0")
    desk.trip()
    desk.restore()
    desk.trip()
    pack = desk.pack(tag="other")
    assert "no photos of Cat" in str(desk.refusal("models", "use", pack))
    desk.does("models", "use", pack, "--lose-faces")
    assert not desk.why("Cat")["admitted"]


@pytest.mark.parametrize("command", ["people", "stick", "retention"])
def test_a_laptops_wrong_clock_deletes_no_log(desk, command):
    record(desk.units["Front"], [Entry(time.time(), True, "granted", None, "score=0.8")])
    desk.does("retention", "--days", "365")
    desk.trip()
    more = {"stick": ("read", desk.stick), "retention": ("--days", "365")}.get(command, ())
    with patch("time.time", return_value=time.time() + 730 * DAY_S):
        desk.does(command, *more)
    assert len(desk.does("log", "--event", "granted")) == 1


@pytest.mark.parametrize("ending", [("remove", "Cat"), ("erase", "Cat", "--yes")])
def test_an_old_stick_does_not_let_in_someone_who_was_added_again_and_has_left(desk, ending):
    desk.back_up()
    desk.does("add", "Cat", "--card", CARD)
    desk.does("stick", "write", unused := desk.stick)
    desk.restore()
    desk.trip()
    desk.does("add", "Cat", "--card", CARD)
    desk.does(*ending)
    desk.stick = unused
    desk.trip(), desk.trip()
    assert (desk.opens(), desk.person("Cat")["suspended"]) == ({ANN, BOB}, True)


def test_a_removal_in_a_recovery_holds_for_someone_who_was_added_again_since_the_backup(desk):
    desk.back_up()
    desk.does("remove", "Ann")
    desk.enrols("Ann", "Ann 1")
    desk.trip()
    desk.restore()
    desk.does("remove", "Ann")
    desk.trip(), desk.trip()
    assert desk.opens() == {BOB}


def test_the_old_laptop_gives_nothing_by_way_of_a_door_that_has_not_had_the_new_keys(desk):
    old, new = desk.site, shutil.copytree(desk.site, desk.folder / "new")
    desk.site = new
    desk.does("passphrase")
    desk.site = old
    desk.does("add", "Eve", "--card", CARD)
    desk.trip("Back")
    desk.site = new
    for _ in range(3):
        problems = desk.trip()["Back"]["problems"]
    assert (desk.opens("Front"), "cannot read" in problems[0]) == ({ANN, BOB}, True)


def test_a_sheets_withdrawals_go_through_in_a_recovery_and_the_rest_waits(desk):
    desk.does("edit", "Ann", "--suspended", "yes")
    desk.back_up()
    desk.does("edit", "Ann", "--suspended", "no")
    desk.trip()
    desk.restore()
    (sheet := desk.folder / "staff.csv").write_text(
        "Name,Status,Department\nAnn,Terminated,Sales\nCat,Active,Sales\n"
    )
    (photos := desk.new_path()).mkdir()
    desk.does("import", photos, "--sheet", sheet)
    for _ in range(2):
        desk.trip()
        assert (desk.opens(), len(desk.does("people"))) == ({BOB}, 2)


def imports(desk, content, *answers):
    (sheet := desk.new_path()).write_text(content)
    return desk.does("import", "--sheet", sheet, *answers)


def test_an_answer_that_is_given_in_a_recovery_is_remembered(desk):
    imports(desk, "Name,Status\nAnn,Onboarding", "--status", "Onboarding=active")
    desk.back_up()
    desk.restore()
    imports(desk, "Name,Status\nAnn,Onboarding", "--status", "Onboarding=suspended")
    desk.trip()
    imports(desk, "Name,Status\nAnn,Onboarding\nCat,Onboarding")
    assert desk.person("Cat")["suspended"]


@pytest.mark.parametrize("title", ["Department", "Doors"])
@pytest.mark.parametrize("was_imported_before", [False, True])
def test_a_move_in_a_recovery_takes_at_once_and_gives_afterwards(desk, title, was_imported_before):
    for door in "Front", "Back":
        desk.does("groups", "set", door, "--door", door)
    imports(desk, f"Name,{title}\nAnn,Front")
    desk.trip()
    desk.back_up()
    moved = f"Name,{title}\nAnn,Back"
    if was_imported_before:
        imports(desk, moved)
        desk.trip()
    desk.restore()
    imports(desk, moved)
    desk.trip()
    assert ANN not in desk.opens("Front")
    imports(desk, moved)
    desk.trip()
    assert (ANN in desk.opens("Front"), ANN in desk.opens("Back")) == (False, True)


def test_a_recovered_guests_spent_code_is_ended_at_the_other_doors(desk):
    desk.back_up()
    (guest,) = desk.does("guest", "Dan", "--doors", "Front,Back", "--end", "2099-01-01", "--once")
    desk.trip()
    record(desk.units["Front"], [Entry(time.time(), True, "granted", guest["id"], "proofs=code")])
    desk.restore()
    desk.trip("Front")
    assert desk.person("Dan")["suspended"]


def test_a_board_that_is_newer_than_the_backup_returns_its_copy_when_paired_again(desk):
    desk.back_up()
    desk.new_code("Lab")
    desk.trip()
    desk.does("edit", "Ann", "--suspended", "yes")
    desk.trip("Lab")
    desk.restore()
    for door in "Front", "Back":
        shutil.rmtree(desk.units[door] / "site-copies")
    desk.trip("Front", "Back")
    desk.does("recover", "--accept")
    desk.new_code("Lab")
    facelatch("unit", "reset", "--yes", "--state", desk.units["Lab"])
    desk.trip()
    assert desk.opens("Lab") == set()
    desk.trip(), desk.trip()
    assert desk.opens("Lab") == desk.opens("Front") == {BOB}


def test_doors_keep_a_pack_that_is_newer_than_the_backup(desk):
    desk.back_up()
    desk.does("models", "use", pack := desk.pack(tag="other"))
    desk.enrols("Cat", "Cat 0")
    desk.trip()
    desk.restore()
    desk.trip()
    status = desk.trip()["Front"]
    assert (status["up_to_date"], "Choose that pack again" in status["problems"][0]) == (
        False,
        True,
    )
    assert Storage(desk.units["Front"]).setup().roster.embedder_tag == "other"
    assert desk.opens() == {ANN, BOB, ("Cat", "Cat 0")}
    desk.does("models", "use", pack)
    assert desk.trip()["Front"]["up_to_date"]


def test_hours_that_were_narrowed_in_a_recovery_meet_a_schedule_and_a_new_card_stays(desk):
    desk.does("edit", "Ann", "--card", CARD)
    desk.back_up()
    desk.does("schedules", "set", "Days", "--hours", "00:00-23:00")
    desk.does("edit", "Ann", "--hours", "Days", "--revoke-card", CARD, "--card", OTHER_CARD)
    desk.trip()
    desk.restore()
    desk.does("edit", "Ann", "--hours", "01:00-23:30", "--revoke-card", CARD)
    desk.trip()
    ann = desk.person("Ann")
    assert (ann["hours"], ann["cards"]) == ("Mon-Sun 01:00-23:00", [f"{OTHER_CARD:010}"])
    assert "the stricter stands: hours" in str(desk.does("recover"))


def test_a_restore_over_a_site_keeps_its_pack_and_its_log_of_changes(desk):
    desk.back_up()
    (row,) = desk.does("models", "use", desk.pack(tag="other"))
    page = restore_from_the_lock_screen(desk, desk.folder / "backup")
    assert (desk.does("models", "list")[0]["pack"], "No backup" in page) == (row["pack"], False)
    assert f"the pack is {row['pack']}" in str(desk.does("log"))


def test_a_recovered_erasure_reaches_the_backup_in_the_sites_folder(desk):
    desk.back_up()
    desk.does("erase", "Bob", "--yes")
    desk.trip()
    desk.restore()
    (row,) = desk.does("passphrase")
    desk.trip()
    desk.site = desk.new_path()
    desk.does("restore", row["file"])
    assert [row["person"] for row in desk.does("people")] == ["Ann"]


def test_a_machines_own_door_that_has_a_newer_passphrase_is_said_to(desk):
    desk.does("doors", "add", "Own", "--state", desk.folder / "own")
    desk.back_up()
    desk.does("passphrase")
    desk.restore()
    assert "Restore a later backup" in str(desk.does("doors", "list")[2]["problems"])
