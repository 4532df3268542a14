from math import nan

import pytest

from facelatch.core.blink import BlinkWatch
from facelatch.core.observations import Eyes

BLINK = [1] * 10 + [0.7, 0.3, 0.5] + [1] * 5


def blinks(left, right=None, upsets=None, open_eye=0.3):
    watch = BlinkWatch()
    readings = zip(left, right or left, upsets or [0] * len(left), strict=True)
    found = (
        watch.see(number / 30, Eyes(a * open_eye, b * open_eye, upset))
        for number, (a, b, upset) in enumerate(readings)
    )
    return [blink for blink in found if blink]


@pytest.mark.parametrize("open_eye", [0.12, 0.2, 0.45])
def test_a_blink_is_judged_against_the_persons_own_eye(open_eye):
    (blink,) = blinks(BLINK, open_eye=open_eye)
    assert (blink.closed_t, blink.deepest_t, blink.reopened_t) == (10 / 30, 11 / 30, 13 / 30)


@pytest.mark.parametrize(
    "trace",
    [
        pytest.param([1, 0.9, 1.05, 0.85, 1] * 10, id="jitter"),
        pytest.param([1] * 10 + [0.3] * 20, id="never reopens"),
        pytest.param([0.3] * 10 + [1] * 20, id="was never open"),
        pytest.param([1] * 10 + [0.3] * 60 + [1] * 10, id="a doze"),
        pytest.param([1 - n / 400 for n in range(200)] + [1] * 5, id="a slow squint"),
        pytest.param([1] * 10 + [nan] * 3 + [1] * 5, id="no reading"),
        pytest.param([0] * 10 + [-1] * 3 + [0] * 5, id="no eye"),
    ],
)
def test_other_traces_are_not_blinks(trace):
    assert blinks(trace) == []


def test_one_eye_is_not_enough():
    assert blinks(BLINK, right=[1] * len(BLINK)) == []


@pytest.mark.parametrize("frame", [9, 10, 12, 13])
def test_an_upset_at_any_point_spoils_it(frame):
    assert blinks(BLINK, upsets=[2 * (number == frame) for number in range(len(BLINK))]) == []


def test_the_next_blink_after_a_spoilt_one_counts():
    assert len(blinks(BLINK * 2, upsets=[2] * 13 + [0] * 23)) == 1
