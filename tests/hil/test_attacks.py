"""A seeded sample of every attack. `facelatch bench liveness` runs hundreds of each."""

import pytest

from facelatch.store.config import Config
from facelatch_tools.bench.attempts import play
from facelatch_tools.simulator.scenarios import ATTACKS


@pytest.mark.parametrize("kind", ATTACKS)
def test_the_attack_gets_past_the_gate_and_no_further(kind, film, networks, roster):
    outcomes = [
        play(film(kind, seed=seed, distance_mm=mm), networks, roster, Config(), one_attempt=True)
        for seed, mm in enumerate((330, 450, 700))
    ]
    assert [outcome.granted for outcome in outcomes] == [None] * 3
    assert any(outcome.gate_t is not None for outcome in outcomes)


@pytest.mark.parametrize(("seed", "distance_mm"), [(0, 330), (1, 450), (2, 700)])
def test_the_victim_herself_gets_in_on_the_same_stages(seed, distance_mm, film, networks, roster):
    frames = film("live", seed=seed, distance_mm=distance_mm)
    assert play(frames, networks, roster, Config(), one_attempt=True).granted == "Collins"
