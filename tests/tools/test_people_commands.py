import shutil
import unicodedata

import pytest


def names(facelatch):
    return [row["person"] for row in facelatch("people", "--site", "site", "--json").rows]


def test_identify_gives_a_row_for_every_file_as_given(facelatch, site, photos):
    (site.parent / "notes.txt").write_text("hello")
    files = [f"{photos}/./collins.jpg", f"{photos}/hopper.jpg", "notes.txt", "missing.jpg"]
    ran = facelatch("identify", *files, "--site", site, "--json")
    assert [row["file"] for row in ran.rows] == files
    assert [row["person"] for row in ran.rows] == ["Collins", None, None, None]
    assert ran.status == 0


def test_a_removed_person_is_no_longer_let_in(facelatch, site, recording):
    assert facelatch("remove", "Collins", "--site", site).status == 0
    rows = facelatch("replay", recording, "--site", site, "--json").rows
    assert [row["reason"] for row in rows if row["event"] in ("denied", "relay")] == ["unknown"]
    assert "Nobody is enrolled as" in facelatch("remove", "Collins", "--site", site).complaint


def test_a_face_cannot_be_enrolled_under_a_second_name(facelatch, site, photos):
    ran = facelatch("enroll", "Other", photos / "collins.jpg", "--site", site)
    assert "already enrolled as Collins" in ran.complaint
    assert names(facelatch) == ["Collins"]


def test_two_people_cannot_be_enrolled_as_one_at_once_or_later(facelatch, site, photos):
    later = facelatch("enroll", "Collins", photos / "hopper.jpg", "--site", site)
    assert "seems to show someone else" in later.complaint
    facelatch("remove", "Collins", "--site", site)
    both = facelatch("enroll", "Both", photos, "--one-person", "--site", site)
    assert "two different people" in both.complaint
    assert names(facelatch) == []


def test_photos_are_added_from_a_recording_and_never_twice(facelatch, site, photos, recording):
    again = facelatch("enroll", " collins", photos / "collins.jpg", "--site", site, "--json")
    assert [(row["person"], row["photos"]) for row in again.rows] == [("Collins", 1)]
    more = facelatch("enroll", "Collins", recording, "--site", site, "--json")
    assert [(row["person"], row["photos"]) for row in more.rows] == [("Collins", 6)]


def test_one_photo_is_said_to_be_too_few(facelatch, site, photos, recording):
    assert "only one photo" in facelatch("enroll", "H", photos / "hopper.jpg", "--site", site).err
    assert facelatch("enroll", "Collins", recording, "--site", site).err == ""


def test_too_many_photos_are_refused_before_any_is_read(facelatch, site, tmp_path):
    (tmp_path / "many").mkdir()
    for number in range(600):
        (tmp_path / f"many/{number}.jpg").write_text("each of these would get a line of its own")
    assert "over 500 photos" in facelatch("enroll", "Many", "many", "--site", site).complaint


def test_import_reports_what_is_bad_and_takes_the_rest(facelatch, photos, tmp_path):
    zoe = unicodedata.normalize("NFD", "Zoë [b]李[\\b] '; --")
    for folder, photo in (zoe, "collins.jpg"), ("هوبر/2024", "hopper.jpg"):
        (tmp_path / "root" / folder).mkdir(parents=True)
        shutil.copy(photos / photo, tmp_path / "root" / folder)
    for clutter in "Thumbs.db", ".DS_Store", "._collins.jpg":
        (tmp_path / "root" / clutter).write_text("junk")
        (tmp_path / "root" / zoe / clutter).write_text("junk")
    (tmp_path / "root" / zoe / "cut.jpg").write_bytes((photos / "hopper.jpg").read_bytes()[:9000])
    (tmp_path / "root" / "Empty").mkdir()
    (tmp_path / "root" / "Blank").mkdir()
    (tmp_path / "root" / "Blank" / "zero.jpg").touch()
    facelatch("init", "--site", "site")

    ran = facelatch("import", "root", "--site", "site", "--json")
    empty, _, cut, blank = (line for line in ran.err.splitlines() if "only one photo" not in line)
    assert "Empty: the folder is empty" in empty
    assert "Blank: no usable photo" in blank
    assert "cut.jpg: it is truncated" in cut
    assert ran.status == 0
    assert names(facelatch) == [unicodedata.normalize("NFC", zoe), "هوبر"]


@pytest.mark.parametrize("name", ["", "a\x1b[2J", "x" * 201])
def test_a_bad_name_is_refused(facelatch, site, photos, name):
    ran = facelatch("enroll", name, photos / "hopper.jpg", "--site", site)
    assert "A name is" in ran.complaint


def test_a_site_is_never_overwritten_and_needs_its_passphrase(facelatch, site, monkeypatch):
    assert "already a site" in facelatch("init", "--site", site).complaint
    monkeypatch.setenv("FACELATCH_PASSPHRASE", "short")
    assert "under 8 characters" in facelatch("init", "--site", "other").complaint
    assert "not this site's passphrase" in facelatch("people", "--site", site).complaint
    monkeypatch.delenv("FACELATCH_PASSPHRASE")
    assert "FACELATCH_PASSPHRASE" in facelatch("people", "--site", site).complaint
