"""A site, its doors and the sticks between them, end to end."""

import shutil
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.maintenance import packs, pairing
from facelatch.maintenance.sync import sync
from facelatch.store.config import Config
from facelatch.store.unit import Storage
from facelatch_tools.site import backup
from facelatch_tools.site.courier import collected_log
from facelatch_tools.site.details import Details
from facelatch_tools.site.site import Site
from office import PASSPHRASE, Office, variant, with_new_embedder


def keep_copy(office, name="old"):
    return shutil.copytree(office.stick, office.folder / name)


def test_a_member_gets_in_until_removed_and_no_old_stick_brings_her_back(office):
    office.deliver()
    assert office.collins_tries() == "Collins"
    old, template = keep_copy(office), office.storage.unit().roster.templates[0].tobytes()

    assert office.doors.remove_person("Collins") == ["Front"]
    assert (office.status.up_to_date, office.status.removed_but_admitted) == (False, ["Collins"])
    office.deliver()
    assert office.collins_tries() == "unknown"
    assert not any(template in f.read_bytes() for f in office.storage.folder.glob("*.*"))

    with pytest.raises(FacelatchError, match="stick is old"):
        office.sync(old)
    assert office.collins_tries() == "unknown"
    assert office.read() == []
    assert (office.status.up_to_date, office.status.removed_but_admitted) == (True, [])
    assert b"Collins" not in office.site.vault.get("removal", *office.site.vault.ids("removal"))


def test_the_same_stick_again_changes_nothing(office):
    office.deliver()
    files = [path for path in office.storage.folder.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in files]
    assert not office.sync().changed
    assert [path.read_bytes() for path in files] == before


def test_nothing_is_readable_on_the_stick_and_other_files_stay(office):
    (office.stick / "holiday.jpg").write_text("mine")
    office.deliver()
    person = office.site.named("Collins")
    secrets = b"Collins", b"Front", b"updated", *person.templates.values(), b"JFIF\0"
    files = [path for path in office.stick.rglob("*") if path.is_file()]
    assert not any(secret in path.read_bytes() for path in files for secret in secrets)
    assert (office.stick / "holiday.jpg").read_text() == "mine"


def test_one_stick_serves_every_door_with_its_own_people(office):
    office.enrol("Hopper")
    back, code = Storage(office.folder / "back"), office.doors.add("Back", "UTC")
    Details(office.site).change("Hopper", {"doors": "back"})
    office.deliver()
    pairing.pair(back, office.stick, code.lower().replace("-", " "))
    sync(back, office.stick)
    assert office.on_the_door()[1] == ["Collins"]
    assert sorted(back.unit().roster.names) == ["Collins", "Hopper"]


def test_hours_are_kept_in_the_doors_time_zone(office):
    Details(office.site).change("Collins", {"hours": "Mon-Fri 08:00-18:00"})
    office.site.configure(holidays={date(2027, 7, 2)})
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
    office.doors.remove_person("Hopper")
    office.deliver()
    assert (office.on_the_door(), office.collins_tries()) == (("new", ["Collins"]), "Collins")

    packs.roll_back(office.storage, "Asked.")
    assert (office.on_the_door(), office.collins_tries()) == (("sface", ["Collins"]), "Collins")
    office.enrol("Hopper")
    office.deliver()
    assert office.on_the_door() == ("sface", ["Collins", "Hopper"])
    office.read()
    assert not office.status.up_to_date
    assert "Asked." in office.status.problems[0]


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
    office.doors.remove_person("Hopper")
    assert "failed its self-test" in office.deliver().problem
    assert (office.on_the_door(), office.collins_tries()) == (("sface", ["Collins"]), "Collins")
    office.read()
    assert "self-test" in office.status.problems[0]


@pytest.mark.parametrize("how", ["raises", "crashed twice"])
def test_a_new_pack_that_fails_to_start_is_taken_back(office, how):
    office.enrol("Hopper")
    office.deliver()
    office.site.use_pack(new := with_new_embedder(office.pack))
    office.doors.remove_person("Hopper")
    office.deliver()
    if how == "raises":
        (office.storage.models / new.manifest.sha256[new.contents.lbp_file]).write_text("rot")
    else:
        office.storage.commit(replace(office.storage.holdings(), unproven_starts=2))
    unit, _ = packs.start(office.storage, Config())
    assert (unit.pack.manifest.name, unit.roster.names) == ("sface", ["Collins"])


def test_a_new_pack_that_starts_is_kept(office):
    office.deliver()
    office.site.use_pack(with_new_embedder(office.pack))
    office.deliver()
    starts = [packs.start(office.storage, Config())[0].pack.manifest.name for _ in range(3)]
    assert starts == ["new"] * 3


def restored(office):
    office.site.vault.close()
    backup.restore(office.folder / "backup", office.folder / "restored", PASSPHRASE)
    office.site = Site(office.folder / "restored", PASSPHRASE)
    shutil.rmtree(office.stick)


def test_a_restored_site_learns_counters_and_removals_from_a_receipt(office):
    office.enrol("Hopper")
    office.deliver()
    backup.back_up(office.site, office.folder / "backup")
    office.doors.remove_person("Collins")
    office.deliver()
    restored(office)
    office.doors.add("New", "UTC")

    written, warnings = office.write()
    assert (list(written), len(warnings)) == (["Front"], 1)
    with pytest.raises(FacelatchError, match="stick is old"):
        office.sync()
    assert office.write() == ({"Front": 1, "New": 1}, [])
    assert office.sync().changed
    assert [person.name for person in office.site.people()] == ["Hopper"]
    assert office.collins_tries() == "unknown"


def test_a_restored_site_that_outcounts_the_door_still_brings_nobody_back(office):
    office.deliver()
    backup.back_up(office.site, office.folder / "backup")
    office.doors.remove_person("Collins")
    office.deliver()
    restored(office)
    for _ in range(3):
        office.write()
    assert office.sync().changed
    assert office.on_the_door()[1] == []


@pytest.mark.parametrize("damaged", ["roster.bin", "ledger.bin"])
def test_one_damaged_file_lets_no_old_stick_in_and_the_newest_mends_it(office, damaged):
    office.deliver()
    old = keep_copy(office)
    office.doors.remove_person("Collins")
    office.deliver()
    (office.storage.folder / damaged).write_bytes(b"rot")
    with pytest.raises(FacelatchError, match="stick is old"):
        office.sync(old)
    office.sync()
    assert office.on_the_door()[1] == []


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
    old, thief = keep_copy(office), Storage(office.folder / "thief")
    office.write()
    assert not list(office.stick.rglob("*.pairing"))
    pairing.pair(thief, old, office.code)
    with pytest.raises(FacelatchError, match="another door"):
        sync(thief, office.stick)
    sync(thief, old)
    office.stick = old
    assert "second unit" in office.read()[0]


def test_the_log_is_collected_once_and_a_rewritten_one_is_noticed(office):
    for _ in range(2):
        office.deliver()
        office.read()
        office.read()
    collected = [(number, entry.event) for _, number, entry in collected_log(office.site)]
    assert collected == [(1, "paired"), (2, "updated"), (3, "updated")]
    assert office.status.problems == []
    (office.storage.folder / "log.db").unlink()
    office.deliver()
    office.read()
    assert "does not follow on from entry 3" in office.status.problems[0]
