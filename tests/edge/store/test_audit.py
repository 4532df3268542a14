import sqlite3
from contextlib import closing

import pytest

from facelatch.store.audit import AuditLog, Entry, Mark
from facelatch.store.unit_logs import record


def entries(first, last):
    return [Entry(float(n), True, "granted", f"person {n}") for n in range(first, last + 1)]


def test_the_log_keeps_its_newest_entries_and_its_chain(tmp_path):
    with AuditLog(tmp_path, keep=10) as log:
        for first in range(1, 30, 7):
            log.append(entries(first, first + 6))
        assert [entry for _, entry in log.entries()] == entries(26, 35)
        assert log.tampering() is None
        page = log.page([Mark(3, b"long gone")], most=4)
        assert (page.after.number, page.entries) == (25, entries(26, 29))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE entries SET person = 'x' WHERE number = 3", "entry 3 was changed"),
        ("UPDATE entries SET unix_s = 9 WHERE number = 5", "entry 5 was changed"),
        ("DELETE FROM entries WHERE number = 1", "entry 1 was changed or deleted"),
        ("DELETE FROM entries WHERE number > 3", "after 3 are gone"),
        (
            "REPLACE INTO ends SELECT 'base', number, hash FROM entries WHERE number = 2;"
            "DELETE FROM entries WHERE number <= 2",
            "oldest entries",
        ),
    ],
)
def test_tampering_shows(tmp_path, facelatch, change, cause):
    record(tmp_path, entries(1, 5))
    with closing(sqlite3.connect(tmp_path / "log.db")) as db:
        db.executescript(change)
    assert cause in facelatch("log", "--state", tmp_path).complaint


def test_a_damaged_log_is_set_aside_and_a_new_one_says_so(tmp_path):
    (tmp_path / "log.db").write_bytes(b"rot" * 2000)
    record(tmp_path, entries(7, 7))
    assert (tmp_path / "log-damaged-7.db").read_bytes() == b"rot" * 2000
    with AuditLog(tmp_path) as log:
        assert [entry.event for _, entry in log.entries()] == ["fault", "granted"]


def test_the_log_is_filtered_and_exported_as_text_that_no_spreadsheet_runs(tmp_path, facelatch):
    day_s = 86_400.0
    denials = [Entry(n * day_s + 43_200, True, "denied", "=cmd|李", "-1") for n in range(3)]
    record(tmp_path, [*entries(1, 2), *denials])
    ran = facelatch("log", "--state", tmp_path, "--text", "PERSON  00:02", "--json")
    assert [row["number"] for row in ran.rows] == [2]
    days = "--since", "1970-01-02", "--until", "1970-01-02"
    facelatch("log", "--state", tmp_path, "--event", "denied", *days, "--csv", "out.csv")
    _, row = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert '"4","denied","\'=cmd|李","\'-1","True"' in row
