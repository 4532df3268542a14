from math import nan

import pytest

from facelatch.core.authorize import authorize
from facelatch.core.events import Identified
from facelatch.core.policy import Policy

POLICY = Policy.admitting(["member"])


@pytest.mark.parametrize(
    ("person", "age_s", "outcome"),
    [
        ("member", 0.1, "granted"),
        ("other", 0.1, "unknown"),
        ("member", 4, "fault"),
        ("member", nan, "fault"),
    ],
)
def test_only_a_fresh_proof_of_a_known_person_is_granted(person, age_s, outcome):
    decision = authorize(Identified(10, person, 0.8, 0.6), POLICY, 10 + age_s, None)
    assert getattr(decision, "reason", decision.name) == outcome
