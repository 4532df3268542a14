import sqlite3
from contextlib import closing

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch_tools.site.site import Site

PASSPHRASE = "correct horse"


def sealed_records(site):
    with closing(sqlite3.connect(site / "site.db")) as db:
        return [row[0] for row in db.execute("SELECT sealed FROM records WHERE kind != 'settings'")]


def test_nothing_about_a_person_is_readable_or_open_to_others(site):
    with Site(site, PASSPHRASE) as opened:
        (person,) = opened.people()
        (crop,) = opened.crops(person)
    (file,) = site.iterdir()
    for secret in b"Collins", *person.templates.values(), crop[1000:1016], b"JFIF":
        assert secret not in file.read_bytes()
    assert file.stat().st_mode & 0o077 == site.stat().st_mode & 0o077 == 0


def test_removal_leaves_not_even_the_ciphertext(site):
    records = sealed_records(site)
    with Site(site, PASSPHRASE) as opened:
        opened.remove("collins")
        assert opened.people() == []
    left = b"".join(file.read_bytes() for file in site.iterdir())
    pieces = [record[start : start + 16] for record in records for start in range(0, 500, 100)]
    assert len(pieces) == 10
    assert not any(piece in left for piece in pieces)


def test_a_record_that_was_tampered_with_is_refused(site):
    with closing(sqlite3.connect(site / "site.db")) as db, db:
        db.execute("UPDATE records SET id = 'another'")
    with Site(site, PASSPHRASE) as opened, pytest.raises(FacelatchError, match="damaged"):
        opened.people()


def test_a_site_from_a_later_release_is_not_touched(site):
    with closing(sqlite3.connect(site / "site.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(FacelatchError, match="later Facelatch"):
        Site(site, PASSPHRASE)


def test_a_new_embedder_needs_no_enrolling_again(site, animator, roster):
    with Site(site, PASSPHRASE) as opened:
        crops = opened.crops(opened.find("Collins"))
        with opened.vault.transaction():
            opened.save("Collins", crops, np.ones((1, 64)), "an-older-embedder")
        remade = opened.roster(animator.portraits)
    assert remade.embedder_tag == roster.embedder_tag
    assert remade.templates[0] @ roster.templates[0] > 0.95


def test_two_administrators_see_each_others_changes(site):
    with Site(site, PASSPHRASE) as one, Site(site, PASSPHRASE) as other:
        assert one.find("Collins")
        other.remove("Collins")
        assert one.find("Collins") is None


def test_a_changed_passphrase_shuts_out_the_old_one_and_its_key(site, facelatch, monkeypatch):
    before = sealed_records(site)
    with Site(site, PASSPHRASE) as already_open:
        monkeypatch.setenv("FACELATCH_NEW_PASSPHRASE", "battery staple")
        assert facelatch("passphrase", "--site", site).status == 0
        with pytest.raises(FacelatchError, match="has just been changed"):
            already_open.remove("Collins")
    assert not set(before) & set(sealed_records(site))
    assert "not this site's passphrase" in facelatch("people", "--site", site).complaint
    with Site(site, "battery staple") as opened:
        assert len(opened.crops(opened.named("Collins"))) == 1


def test_the_passphrase_is_stretched_as_the_docs_say(tmp_path, monkeypatch):
    monkeypatch.undo()
    Site.create(tmp_path, PASSPHRASE)
    with closing(sqlite3.connect(tmp_path / "site.db")) as db:
        assert db.execute("SELECT passes, memory FROM keyslot").fetchall() == [(3, 256 * 2**20)]
