"""A site, its doors and the sticks between them, end to end."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.maintenance import packs, pairing
from facelatch.maintenance.stick_sync import sync_stick
from facelatch.store.unit import Storage
from office import Office, variant, with_new_embedder


def test_a_member_gets_in_until_removed_and_no_old_stick_brings_her_back(office):
    office.deliver()
    assert office.collins_tries() == "Collins"
    old, template = office.copy_of_the_stick(), office.storage.setup().roster.templates[0].tobytes()

    assert office.remove("Collins") == ["Front"]
    assert (office.status.up_to_date, office.status.removed_but_admitted) == (False, ["Collins"])
    office.deliver()
    assert office.collins_tries() == "unknown"
    assert not any(template in f.read_bytes() for f in office.storage.folder.glob("*.*"))

    with pytest.raises(FacelatchError, match="stick is old"):
        office.sync(old)
    assert office.collins_tries() == "unknown"
    assert office.read().warnings == []
    assert (office.status.up_to_date, office.status.removed_but_admitted) == (True, [])


def test_the_same_stick_again_changes_nothing(office):
    office.deliver()
    files = [path for path in office.storage.folder.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    assert not office.sync().changed
    assert [path.read_bytes() for path in files] == before


def test_nothing_is_readable_on_the_stick_and_other_files_stay(office):
    (office.stick / "holiday.jpg").write_text("mine")
    office.deliver()
    person = office.site.people.one("Collins")
    secrets = b"Collins", b"Front", b"updated", *person.face.templates.values(), b"JFIF\0"
    files = [path for path in office.stick.rglob("*") if path.is_file()]
    assert not any(secret in path.read_bytes() for path in files for secret in secrets)
    assert (office.stick / "holiday.jpg").read_text() == "mine"


def test_one_stick_serves_every_door_with_its_own_people(office):
    office.enrol("Hopper")
    back, code = Storage(office.folder / "back"), office.doors.add("Back", "UTC")
    office.edit("Hopper", doors="back")
    office.deliver()
    pairing.pair(back, office.stick, code.lower().replace("-", " "))
    sync_stick(back, office.stick)
    assert office.on_the_door()[1] == ["Collins"]
    assert office.admitted(back) == ["Collins", "Hopper"]


def test_hours_are_kept_in_the_doors_time_zone(office):
    office.edit("Collins", hours="Mon-Fri 08:00-18:00")
    office.site.change_holidays({date(2027, 7, 2)})
    office.deliver()

    def at(month, day, utc_hour):
        return office.collins_tries(
            datetime(2027, month, day, utc_hour, 30, tzinfo=ZoneInfo("UTC")).timestamp()
        )

    assert [at(1, 4, 6), at(7, 1, 6), at(7, 2, 6)] == ["outside_hours", "Collins", "holiday"]


def test_a_new_pack_needs_no_enrolling_and_going_back_restores_nobody(office):
    office.enrol("Hopper")
    office.deliver()
    office.site.use_pack(with_new_embedder(office.pack))
    office.remove("Hopper")
    office.deliver()
    assert (office.on_the_door(), office.collins_tries()) == (("new", ["Collins"]), "Collins")

    packs.roll_back(office.storage, "Asked.")
    assert (office.on_the_door(), office.collins_tries()) == (("sface", ["Collins"]), "Collins")
    office.enrol("Hopper")
    office.deliver()
    assert office.on_the_door() == ("sface", ["Collins", "Hopper"])
    office.read()
    assert not office.status.up_to_date
    assert "Asked." in office.status.problems[0].text


@pytest.mark.parametrize("flaw", ["does not load", "computes wrongly"])
def test_a_removal_holds_although_the_pack_beside_it_fails(office, flaw):
    office.enrol("Hopper")
    office.deliver()
    pack = office.pack
    office.site.use_pack(
        variant(pack, {pack.contents.eyelids.file: b"junk"}, name="bad")
        if flaw == "does not load"
        else variant(pack, name="bad", self_test=pack.manifest.self_test | {"mesh": [1] * 128})
    )
    office.remove("Hopper")
    assert "failed its self-test" in office.deliver().problem
    assert (office.on_the_door(), office.collins_tries()) == (("sface", ["Collins"]), "Collins")
    office.read()
    assert "self-test" in office.status.problems[0].text


@pytest.mark.parametrize("how", ["raises", "crashed twice"])
def test_a_new_pack_that_fails_to_start_is_taken_back(office, how):
    office.enrol("Hopper")
    office.deliver()
    office.site.use_pack(new := with_new_embedder(office.pack))
    office.remove("Hopper")
    office.deliver()
    if how == "raises":
        (office.storage.models / new.manifest.sha256[new.contents.lbp_file]).write_text("rot")
    else:
        state = office.storage.installed()
        office.storage.commit(replace(state, packs=replace(state.packs, unproven_starts=2)))
    assert packs.start(office.storage).pack.manifest.name == "sface"
    assert office.on_the_door() == ("sface", ["Collins"])


def test_a_new_pack_that_starts_is_kept(office):
    office.deliver()
    office.site.use_pack(with_new_embedder(office.pack))
    office.deliver()
    starts = [packs.start(office.storage).pack.manifest.name for _ in range(3)]
    assert starts == ["new"] * 3


@pytest.mark.parametrize("damaged", ["roster.bin", "ledger.bin"])
def test_one_damaged_file_lets_no_old_stick_in_and_the_newest_mends_it(office, damaged):
    office.deliver()
    old = office.copy_of_the_stick()
    office.remove("Collins")
    office.deliver()
    (office.storage.folder / damaged).write_bytes(b"rot")
    with pytest.raises(FacelatchError, match="stick is old"):
        office.sync(old)
    office.sync()
    assert office.on_the_door()[1] == []
    assert (office.storage.folder / damaged).read_bytes() != b"rot"


def test_a_unit_trusts_one_site_until_it_is_reset_and_a_code_works_once(office, networks):
    office.deliver()
    (office.folder / "other").mkdir()
    with Office(office.folder / "other", office.pack, networks, None) as other:
        other.write()
        with pytest.raises(FacelatchError, match="already paired"):
            pairing.pair(office.storage, other.stick, other.code)
        with pytest.raises(FacelatchError, match="nothing for Front"):
            office.sync(other.stick)
        pairing.reset(office.storage)
        with pytest.raises(FacelatchError, match="code has been used"):
            pairing.pair(office.storage, office.stick, office.code)
        pairing.pair(office.storage, other.stick, other.code)
        assert office.sync(other.stick).changed


@pytest.mark.parametrize(
    ("code", "cause"), [("A" * 24, "matches that code"), ("ABCD", "24 letters")]
)
def test_a_wrong_code_pairs_nothing(office, code, cause):
    office.write()
    with pytest.raises(FacelatchError, match=cause):
        pairing.pair(office.storage, office.stick, code)
    assert office.storage.identity() is None


def test_once_a_door_has_answered_a_leaked_code_opens_nothing_new(office):
    office.deliver()
    old, thief = office.copy_of_the_stick(), Storage(office.folder / "thief")
    office.write()
    assert not list(office.stick.rglob("*.pairing"))
    pairing.pair(thief, old, office.code)
    with pytest.raises(FacelatchError, match="another door"):
        sync_stick(thief, office.stick)
    sync_stick(thief, old)
    office.stick = old
    assert "second unit" in office.read().warnings[0]


def test_the_log_is_collected_once_and_a_rewritten_one_is_noticed(office):
    for _ in range(2):
        office.deliver()
        office.read()
        office.read()
    collected = [(row["number"], row["event"]) for row in office.logged() if row["number"]]
    assert collected == [(1, "paired"), (2, "updated"), (3, "updated")]
    assert office.status.problems == []
    (office.storage.folder / "log.db").unlink()
    office.deliver()
    office.read()
    assert "does not follow on from entry 3" in office.status.problems[0].text
