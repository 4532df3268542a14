"""Rules are compared and narrowed by their declarations. The oracle is `authorize`."""

import dataclasses
from datetime import date, datetime, timedelta, timezone
from itertools import combinations
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facelatch.core.access.authorize import Situation, authorize
from facelatch.core.access.hours import Span, format_hours, parse_hours
from facelatch.core.access.limits import RESTRICTS, in_common, is_within, limits_of, narrowed
from facelatch.core.access.needs import parse_needs
from facelatch.core.access.policy import Policy
from facelatch.core.access.proofs import CardRead, PinTyped
from facelatch.core.access.rules import Rules
from facelatch.core.access.windows import common_hours
from facelatch.core.events import Expression, Grant, Identified

MONDAY = datetime(2027, 1, 4)
TIMES = [MONDAY + timedelta(hours=hours) for hours in range(-24, 24 * 5, 3)]
HOLIDAYS = frozenset([date(2027, 1, 6)])
PROOFS = [
    Identified(0, ("ann",), 1, 0.6),
    *(CardRead(0, "", card) for card in (1, 2)),
    *(PinTyped(0, "", pin) for pin in (b"1", b"2")),
]
HANDFULS = [
    some
    for size in (1, 2, 3)
    for some in combinations(PROOFS, size)
    if len({type(proof) for proof in some}) == size
]

spans = st.builds(
    Span, st.integers(0, 2), st.sampled_from([0, 540, 1260]), st.sampled_from([180, 540, 1440])
)
days = st.none() | st.dates(date(2027, 1, 4), date(2027, 1, 7))
times = st.none() | st.sampled_from(TIMES)
pins = st.sampled_from([None, b"1", b"2"])
WHEN = {
    "hours": st.none() | st.lists(spans, max_size=4).map(tuple),
    **{"start": days, "end": days, "start_at": times, "end_at": times},
}
HOW = {
    **{f.name: st.booleans() for f in dataclasses.fields(Rules) if isinstance(f.default, bool)},
    "action": st.none() | st.sampled_from(Expression),
    "needs": st.sampled_from(["face", "face, card", "pin", "face+pin, card+pin", "code"]).map(
        parse_needs
    ),
    "cards": st.frozensets(st.sampled_from([1, 2])),
    **{"pin": pins, "duress_pin": pins, "twins": st.sampled_from([None, "a", "b"])},
}


@st.composite
def pairs(draw, varied):
    """The second differs from the first in a few fields, or few pairs would be comparable."""
    one = draw(st.builds(Rules, **varied))
    changed = sorted(draw(st.sets(st.sampled_from(sorted(varied)))))
    return one, dataclasses.replace(one, **{name: draw(varied[name]) for name in changed})


def grants(rules, times, handfuls):
    """With what, when and in which situations they are let in, and with what liberties."""
    policy, found = Policy({"ann": rules}, {}, timezone.utc, HOLIDAYS), set()
    for now in times:
        unix_s = now and now.replace(tzinfo=timezone.utc).timestamp()
        for proofs in handfuls:
            for situation in (False, ()), (True, ()), (False, ("ann",)):
                if isinstance(authorize(proofs, policy, Situation(0, unix_s, *situation)), Grant):
                    liberties = None, policy.actions.get("ann"), rules.long_unlock or None
                    found |= {(now, proofs, situation, liberty) for liberty in liberties}
    return found


def check(one, other, *tried):
    both = in_common(one, other)
    of = {rules: grants(rules, *tried) for rules in (one, other, both)}
    assert of[both] <= of[one] & of[other]
    assert grants(in_common(one, one), *tried) == of[one]
    for a, b in (one, other), (other, one), (both, one), (one, both):
        assert not is_within(a, b) or of[a] <= of[b]


def test_the_properties_vary_every_field():
    assert {*WHEN, *HOW} == set(limits_of(Rules))


@settings(max_examples=400)
@given(pairs(WHEN))
def test_no_time_is_allowed_that_either_side_forbids(pair):
    check(*pair, [None, *TIMES], HANDFULS[:1])


@settings(max_examples=800)
@given(pairs(HOW))
def test_no_proof_is_allowed_that_either_side_forbids(pair):
    check(*pair, [None], HANDFULS)


@given(pairs(HOW), st.sets(st.sampled_from(sorted(HOW))))
def test_narrowing_some_fields_leaves_the_others_alone(pair, fields):
    result, both = narrowed(*pair, fields), in_common(*pair)
    for name in HOW:
        assert getattr(result, name) == getattr(both if name in fields else pair[0], name)


def test_giving_more_is_no_withdrawal():
    days, more_days = (Rules(parse_hours(h)) for h in ("Mon 09:00-17:00", "Mon,Tue 8-12, 12-18"))
    until_friday = Rules(end=date(2027, 1, 8))
    for narrow, wide in [
        (days, more_days),
        (days, Rules()),
        (Rules(suspended=True), Rules()),
        (Rules(end_at=datetime(2027, 1, 8, 16)), until_friday),
        (until_friday, Rules(end_at=datetime(2027, 1, 9, 12))),
        (until_friday, Rules(end=date.max)),
    ]:
        assert (is_within(narrow, wide), is_within(wide, narrow)) == (True, False)


def test_a_field_that_declares_nothing_is_an_error():
    @dataclasses.dataclass
    class Later:
        suspended: Annotated[bool, RESTRICTS] = False
        escorted: bool = False

    with pytest.raises(TypeError, match="escorted must declare"):
        is_within(Later(), Later())


def test_what_is_left_of_a_night_shift_is_shown_on_its_own_day():
    night, morning = parse_hours("Sat 22:00-06:00"), parse_hours("Sun 01:00-05:00")
    left = common_hours(night, morning, across_midnight=True)
    assert format_hours(left) == "Sun 01:00-05:00 (as part of the night before)"
