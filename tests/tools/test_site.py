import sqlite3
from contextlib import closing

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch_tools.site.access.plans import faces_of
from facelatch_tools.site.opening import create_site, unlock_site

PASSPHRASE = "correct horse"


def sealed_records(site):
    with closing(sqlite3.connect(site / "site.db")) as db:
        return [
            row[0]
            for row in db.execute("SELECT sealed FROM records WHERE kind IN ('person', 'crops')")
        ]


def test_nothing_about_a_person_is_readable_or_open_to_others(site):
    with unlock_site(site, PASSPHRASE) as opened:
        (person,) = opened.people.all()
        (crop,) = opened.people.crops(person)
    (file,) = site.iterdir()
    for secret in b"Collins", *person.face.templates.values(), crop[1000:1016], b"JFIF":
        assert secret not in file.read_bytes()
    assert file.stat().st_mode & 0o077 == site.stat().st_mode & 0o077 == 0


def test_removal_leaves_not_even_the_ciphertext(site):
    records = sealed_records(site)
    with unlock_site(site, PASSPHRASE) as opened:
        opened.people.remove("collins")
        assert opened.people.all() == []
    left = b"".join(file.read_bytes() for file in site.iterdir())
    pieces = [record[start : start + 16] for record in records for start in range(0, 500, 100)]
    assert len(pieces) == 10
    assert not any(piece in left for piece in pieces)


def test_a_record_that_was_tampered_with_is_refused(site):
    with closing(sqlite3.connect(site / "site.db")) as db, db:
        db.execute("UPDATE records SET id = 'another' WHERE kind = 'person'")
    with unlock_site(site, PASSPHRASE) as opened, pytest.raises(FacelatchError, match="damaged"):
        opened.people.all()


def test_a_site_from_a_later_release_is_not_touched(site):
    with closing(sqlite3.connect(site / "site.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(FacelatchError, match="later Facelatch"):
        unlock_site(site, PASSPHRASE)


def test_a_new_embedder_needs_no_enrolling_again(site, animator, roster):
    with unlock_site(site, PASSPHRASE) as opened:
        crops = opened.people.crops(opened.people.one("Collins"))
        with opened.vault.transaction():
            opened.people.save_face("Collins", crops, np.ones((1, 64)), "an-older-embedder")
        remade = faces_of(opened, animator.portraits)
    assert remade.embedder_tag == roster.embedder_tag
    assert remade.templates[0] @ roster.templates[0] > 0.95


def test_two_administrators_see_each_others_changes(site):
    with unlock_site(site, PASSPHRASE) as one, unlock_site(site, PASSPHRASE) as other:
        assert one.people.find("Collins")
        other.people.remove("Collins")
        assert not one.people.find("Collins")


def test_a_changed_passphrase_shuts_out_the_old_one_and_its_key(site, facelatch, monkeypatch):
    before = sealed_records(site)
    with unlock_site(site, PASSPHRASE) as already_open:
        monkeypatch.setenv("FACELATCH_NEW_PASSPHRASE", "battery staple")
        assert facelatch("passphrase", "--site", site).status == 0
        with pytest.raises(FacelatchError, match="has just been changed"):
            already_open.people.remove("Collins")
    assert not set(before) & set(sealed_records(site))
    assert "not this site's passphrase" in facelatch("people", "--site", site).complaint
    with unlock_site(site, "battery staple") as opened:
        assert len(opened.people.crops(opened.people.one("Collins"))) == 1


def test_the_passphrase_is_stretched_as_the_docs_say(tmp_path, monkeypatch):
    monkeypatch.undo()
    create_site(tmp_path, PASSPHRASE)
    with closing(sqlite3.connect(tmp_path / "site.db")) as db:
        assert db.execute("SELECT passes, memory FROM keyslot").fetchall() == [(3, 256 * 2**20)]
