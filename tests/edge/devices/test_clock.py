import fcntl
import struct
import time

import pytest

from facelatch.cli import clock as clock_command
from facelatch.devices import clock
from facelatch.store.audit import Entry
from facelatch.store.unit_logs import record


@pytest.fixture
def board(tmp_path, monkeypatch):
    """A board with no source of time."""
    monkeypatch.setattr(clock, "_kernel_is_synchronised", lambda: False)
    for name in "_BOOT_ID", "_RTCS", "_EVER_SYNCHRONISED":
        monkeypatch.setattr(clock, name, tmp_path / name)
    (tmp_path / "_BOOT_ID").write_text("first boot")
    return tmp_path


def trusted(board):
    return clock.WallClock(board).now() is not None


def fit_rtc(board, reading_s):
    (board / "_RTCS/rtc0").mkdir(parents=True)
    (board / "_RTCS/rtc0/since_epoch").write_text(f"{reading_s:.0f}\n")


def test_with_no_source_the_time_is_unknown_until_synchronised(board):
    assert not trusted(board)
    (board / "_EVER_SYNCHRONISED").touch()
    assert trusted(board)


@pytest.mark.parametrize(("behind_s", "expected"), [(1, True), (86_400, False)])
def test_a_real_time_clock_counts_only_if_it_agrees(board, behind_s, expected):
    fit_rtc(board, time.time() - behind_s)
    assert trusted(board) == expected


def test_a_time_before_the_last_logged_event_is_not_trusted(board):
    fit_rtc(board, time.time())
    record(board, [Entry(time.time() + 9999, False, "started")])
    assert trusted(board)
    record(board, [Entry(time.time() + 9999, True, "granted")])
    assert not trusted(board)


def test_a_technicians_setting_holds_until_the_next_boot(board, facelatch, monkeypatch):
    record(board, [Entry(time.time() + 9999, True, "granted")])
    monkeypatch.setattr(clock_command, "set_system_time", asked := [].append)
    ran = facelatch("clock", "--set", "2026-01-01 03:00+03:00", "--state", board, "--json")
    assert (asked.__self__, ran.rows[0]["trusted"]) == ([1_767_225_600], True)
    (board / "_BOOT_ID").write_text("second boot")
    assert not trusted(board)


def test_setting_the_time_sets_each_real_time_clock_or_says_that_it_could_not(
    board, facelatch, monkeypatch
):
    fit_rtc(board, 0)
    monkeypatch.setattr(clock_command, "set_system_time", lambda _: None)
    monkeypatch.setattr(clock, "_DEVICES", board)
    (board / "rtc0").touch()
    command = "clock", "--set", "2026-01-01 03:00+03:00", "--state", board
    assert "rtc0 did not take it" in facelatch(*command).complaint
    assert trusted(board)
    monkeypatch.setattr(fcntl, "ioctl", lambda _, __, data: asked.append(struct.unpack("9i", data)))
    asked, now = [], time.gmtime()
    assert facelatch(*command).status == 0
    assert asked[0][4:6] == (now.tm_mon - 1, now.tm_year - 1900)


def test_a_jump_is_distrusted_at_once_and_then_measured(board, monkeypatch):
    (board / "_EVER_SYNCHRONISED").touch()
    wall, real_time = clock.WallClock(board), time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 3600)
    assert wall.now() is None
    assert wall.refresh() == pytest.approx(3600, abs=1)
