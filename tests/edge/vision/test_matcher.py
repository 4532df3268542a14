from dataclasses import replace

import numpy as np
import pytest

from facelatch.errors import FacelatchError
from facelatch.vision.matcher import Matcher, bar_for


def test_templates_are_never_compared_across_embedders(pack, roster):
    with pytest.raises(FacelatchError, match="embedder"):
        Matcher(pack, replace(roster, embedder_tag="another"))


def test_a_match_has_the_best_the_next_and_the_least_likeness(pack, roster):
    matcher = Matcher(pack, replace(roster, names=["a", "b", "c"], templates=np.eye(3)))
    first, second = matcher.match([np.array([0.6, 0.8, 0]), np.array([1.0, 0, 0])])
    assert (first.nearest, first.score, first.runner_up, first.likeness) == ("b", 0.8, 0.6, 0.6)
    assert second.nearest == "a"


def test_an_empty_roster_names_nobody(pack, roster):
    matcher = Matcher(pack, replace(roster, names=[], templates=np.empty((0, 128))))
    assert matcher.bar.name(matcher.match(roster.templates)[0]) == "unknown"


def test_the_threshold_rises_with_the_roster_and_never_falls(pack):
    thresholds = [bar_for(pack.contents.matching, n).threshold for n in (0, 1, 1000, 10_000)]
    assert thresholds == pytest.approx([0.6, 0.6, 0.6, 0.65])
