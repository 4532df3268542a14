from dataclasses import replace

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.vision.matcher import Matcher, thresholds_for


def test_templates_are_never_compared_across_embedders(pack, roster):
    with pytest.raises(FacelatchError, match="embedder"):
        Matcher(pack, replace(roster, embedder_tag="another"))


def test_a_match_has_the_best_the_next_and_the_least_likeness(pack, roster):
    matcher = Matcher(pack, replace(roster, ids=["a", "b", "c"], templates=np.eye(3)))
    first, second = matcher.match([np.array([0.6, 0.8, 0]), np.array([1.0, 0, 0])])
    assert (first.nearest, first.score, first.runner_up, first.likeness) == ("b", 0.8, 0.6, 0.6)
    assert second.nearest == "a"


def test_an_empty_roster_names_nobody(pack, roster):
    matcher = Matcher(pack, replace(roster, ids=[], templates=np.empty((0, 128))))
    assert matcher.thresholds.person(matcher.match(roster.templates)[0]) == "unknown"


def crowd(people, alike, seed=0):
    """Templates whose scores against each other are about `alike`."""
    own = np.random.default_rng(seed).normal(size=(people, 128)) / np.sqrt(128)
    templates = own * np.sqrt(1 - alike) + np.eye(128)[0] * np.sqrt(alike)
    return templates / np.linalg.norm(templates, axis=1, keepdims=True)


def thresholds(pack, roster, templates, **changes):
    names = [str(number) for number in range(len(templates))]
    matcher = Matcher(pack, replace(roster, ids=names, templates=templates, **changes))
    return np.array([match.threshold for match in matcher.match(templates)])


def test_a_threshold_rises_only_where_others_lie_near(pack, roster):
    assert (thresholds(pack, roster, crowd(50, alike=0.1)) == 0.6).all()
    assert 0.63 < np.median(thresholds(pack, roster, crowd(50, alike=0.45))) < 0.72
    look_alikes = np.array([[1, 0, 0], [0.57, 0.82, 0], [0, 0, 1]])
    assert thresholds(pack, roster, look_alikes)[:2] == pytest.approx([0.65, 0.65])


@pytest.mark.parametrize(("people", "alike"), [(1, 0), (2, 0), (3, 0.9), (40, 0.9)])
def test_a_persons_threshold_is_never_under_the_sites_nor_out_of_reach(pack, roster, people, alike):
    own = thresholds(pack, roster, crowd(people, alike))
    assert 0.6 <= own.min() <= own.max() <= 0.72
    assert (thresholds(pack, roster, crowd(people, alike), threshold=0.75) == 0.75).all()


def test_the_threshold_rises_with_the_roster_and_never_falls(pack):
    thresholds = [thresholds_for(pack.contents.matching, n).threshold for n in (0, 1, 1000, 10_000)]
    assert thresholds == pytest.approx([0.6, 0.6, 0.6, 0.65])
