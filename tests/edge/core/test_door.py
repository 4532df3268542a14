from math import nan

import pytest

from facelatch.core.door import Door


def test_a_door_starts_locked_and_its_lease_runs_out():
    door = Door(unlock_s=5)
    assert not door.released(0)
    door.grant(10)
    assert [door.released(t) for t in (10, 14.99, 15)] == [True, True, False]


@pytest.mark.parametrize("now", [9, 16, nan])
def test_a_clock_that_misbehaves_ends_the_lease_for_good(now):
    door = Door(unlock_s=5)
    door.grant(10)
    assert not door.released(now)
    assert not door.released(11)
