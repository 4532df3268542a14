from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facelatch.core.access.hours import Span, format_hours, parse_hours
from facelatch.core.access.policy import Policy
from facelatch.core.access.rules import Rules
from timeline import Timeline

NIGHTS = Rules(hours=parse_hours("Sun 22:00-06:00"))
AFTERNOON = Rules(start_at=datetime(2027, 1, 5, 13), end_at=datetime(2027, 1, 5, 16))
MARCH = Rules(start=date(2027, 3, 1), end=date(2027, 3, 31))


@pytest.mark.parametrize(
    ("rules", "now", "reason"),
    [
        (Rules(), "2027-01-01 03:00", None),
        (Rules(), None, None),
        (Rules(suspended=True), None, "suspended"),
        (NIGHTS, None, "no_clock"),
        (Rules(end=date(2099, 1, 1)), None, "no_clock"),
        (NIGHTS, "2027-01-10 21:59", "outside_hours"),
        (NIGHTS, "2027-01-10 22:00", None),
        (NIGHTS, "2027-01-11 05:59", None),
        (NIGHTS, "2027-01-11 06:00", "outside_hours"),
        (NIGHTS, "2027-01-10 05:00", "outside_hours"),
        (NIGHTS, "2027-01-04 05:00", "holiday"),
        (replace(NIGHTS, end=date(2027, 1, 10)), "2027-01-11 05:59", None),
        (replace(NIGHTS, end=date(2027, 1, 10)), "2027-01-17 23:00", "expired"),
        (replace(NIGHTS, start=date(2027, 1, 11)), "2027-01-11 05:00", "not_started"),
        (MARCH, "2027-02-28 23:59", "not_started"),
        (MARCH, "2027-03-01 00:00", None),
        (MARCH, "2027-03-31 23:59", None),
        (MARCH, "2027-04-01 00:00", "expired"),
        (AFTERNOON, "2027-01-05 12:59", "not_started"),
        (AFTERNOON, "2027-01-05 13:00", None),
        (AFTERNOON, "2027-01-05 15:59", None),
        (AFTERNOON, "2027-01-05 16:00", "expired"),
        (AFTERNOON, None, "no_clock"),
        (replace(NIGHTS, end_at=datetime(2027, 1, 18, 1)), "2027-01-18 01:00", "expired"),
    ],
)
def test_rules(rules, now, reason):
    holidays = {date(2027, 1, 1), date(2027, 1, 3), date(2027, 1, 11)}
    assert rules.denial_reason(now and datetime.fromisoformat(now), holidays) == reason


@pytest.mark.parametrize(("saturday", "hours"), [("03-20", 8), ("03-27", 7), ("10-30", 9)])
def test_a_night_shift_follows_the_wall_clock_when_it_changes(saturday, hours):
    rules = {"nurse": Rules(hours=parse_hours("Sat 22:00-06:00"))}
    policy = Policy(rules, {}, ZoneInfo("Europe/Berlin"))
    noon_s = datetime.fromisoformat(f"2027-{saturday} 12:00+00:00").timestamp()
    assert sum(policy.denial_reason("nurse", noon_s + h * 3600) is None for h in range(24)) == hours


def test_an_end_in_the_hour_that_repeats_does_not_come_undone():
    policy = Policy(
        {"guest": Rules(end_at=datetime(2027, 10, 31, 2, 30))}, {}, ZoneInfo("Europe/Berlin")
    )
    two_s = datetime.fromisoformat("2027-10-31 02:00+02:00").timestamp()
    admitted = [policy.denial_reason("guest", two_s + n * 900) is None for n in range(8)]
    assert admitted == [True] * 2 + [False] * 6


def test_someone_suspended_is_denied_by_name_and_never_unlocks():
    story = Timeline(rules=Rules(suspended=True)).look().blink().look()
    assert (story.decisions, story.of("denied")[0].person) == (["suspended"], "member")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("mon - fri 8:00 \u2013 18:00", "Mon-Fri 08:00-18:00"),
        ("Weekdays 9am-5pm", "Mon-Fri 09:00-17:00"),
        ("Monday, Wednesday 8.30-12.00, 13-17", "Mon,Wed 08:30-12:00; Mon,Wed 13:00-17:00"),
        ("Fri-Mon 22:00-06:00", "Mon,Fri,Sat,Sun 22:00-06:00"),
        ("Sat 6-14, 22-6", "Sat 06:00-14:00; Sat 22:00-06:00"),
        ("Sun 02:00-06:00, 9-12", "Sun 02:00-06:00; Sun 09:00-12:00"),
        ("00:00-24:00", "Mon-Sun 00:00-24:00"),
    ],
)
def test_hours_are_read_as_people_write_them(text, meant):
    assert format_hours(parse_hours(text)) == meant


@pytest.mark.parametrize(
    "text",
    [
        *("", "Mon", "Mon 9-5", "Mon 9:00-5:00", "Mon 1-5pm", "T 08:00-09:00", "Mon 25:00-26:00"),
        *("Mon-Fri 9-12, 1-5", "8:30-12:30, 1:30-5:30", "2pm-6", "2-6"),
    ],
)
def test_unclear_hours_are_refused(text):
    with pytest.raises(ValueError, match=r"not|unclear"):
        parse_hours(text)


@given(st.sets(st.builds(Span, st.integers(0, 6), st.integers(0, 1439), st.integers(1, 1439))))
def test_written_hours_read_back(spans):
    spans |= {Span(0, 0, 1440)}
    assert set(parse_hours(format_hours(sorted(spans, key=lambda span: span.weekday)))) == spans
