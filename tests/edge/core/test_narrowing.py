"""The oracle is the door's own decision, asked at many times."""

from datetime import date, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from facelatch.core.access.hours import parse_hours
from facelatch.core.access.narrowing import in_common, is_within
from facelatch.core.access.rules import Rules, Span

MONDAY = datetime(2027, 1, 4)
TIMES = [MONDAY + timedelta(hours=hours) for hours in range(-24, 24 * 5, 3)]
HOLIDAYS = {date(2027, 1, 6)}

spans = st.builds(
    Span, st.integers(0, 2), st.sampled_from([0, 540, 1260]), st.sampled_from([180, 540, 1440])
)
days = st.none() | st.dates(date(2027, 1, 4), date(2027, 1, 7))
times = st.none() | st.sampled_from(TIMES)
hours = st.none() | st.lists(spans, max_size=4).map(tuple)
rules = st.builds(Rules, hours, days, days, times, times, st.sampled_from([False] * 5 + [True]))


def admitted(rules):
    return {now for now in TIMES if rules.denial_reason(now, HOLIDAYS) is None}


@settings(max_examples=1500)
@given(rules, rules)
def test_nothing_is_allowed_that_either_side_forbids(one, other):
    both = in_common(one, other)
    assert admitted(both) <= admitted(one) & admitted(other)
    assert admitted(in_common(one, one)) == admitted(one)
    for a, b in (one, other), (both, one), (one, both):
        assert not is_within(a, b) or admitted(a) <= admitted(b)


def test_giving_more_is_no_withdrawal():
    days, more_days = (Rules(parse_hours(h)) for h in ("Mon 09:00-17:00", "Mon,Tue 8-12, 12-18"))
    until_friday = Rules(end=date(2027, 1, 8))
    for narrow, wide in [
        (days, more_days),
        (days, Rules()),
        (Rules(suspended=True), days),
        (Rules(end_at=datetime(2027, 1, 8, 16)), until_friday),
        (until_friday, Rules(end_at=datetime(2027, 1, 9, 12))),
        (until_friday, Rules(end=date.max)),
    ]:
        assert (is_within(narrow, wide), is_within(wide, narrow)) == (True, False)
