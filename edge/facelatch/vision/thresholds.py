"""The score that two faces must reach to count as one person's.

The embedder puts some groups of people close together, small children most of all, and spreads
others out. One threshold for all would be too lax for the first and too strict for the rest. So
each comparison has its own, from how crowded the two faces' neighbourhoods are.
"""

import math

import numpy as np

from facelatch.core.face.identity import MatchThresholds
from facelatch.frame import Array
from facelatch.store.pack import Pack
from facelatch.vision.reference import reference_of

_CLOSE_WITHIN = 0.3  # with no reference: of the way from the threshold to a perfect score


class Thresholds:
    def __init__(self, pack: Pack, people: int = 1, at_least: float = 0.0) -> None:
        """`people` is how many are enrolled, and `at_least` is the site's own threshold."""
        matching, self._reference = pack.contents.matching, reference_of(pack)
        # Each person enrolled is one more chance for a stranger.
        self._rise = math.log10(max(people / matching.up_to_people, 1)) * matching.rise_per_tenfold
        least = max(matching.threshold + self._rise, at_least)
        close_within = _CLOSE_WITHIN * (1 - least)
        if spec := pack.contents.reference:
            close_within = spec.close_within
            if max(matching.threshold, at_least) <= spec.stands_in_for:
                least = spec.least + self._rise
        self.limits = MatchThresholds(least, matching.margin, matching.same_moment, close_within)

    def between(self, some: Array, others: Array) -> Array:
        """A row for each of some embeddings, and a column for each of the others."""
        return self.for_crowding(self.crowding(some), self.crowding(others))

    def crowding(self, embeddings: Array) -> Array:
        reference = self._reference
        return reference.crowding(embeddings) if reference else np.zeros(len(embeddings))

    def for_crowding(self, some: Array, others: Array) -> Array:
        """As `between`, for a caller that compares the same faces many times."""
        over = self._reference.spec.over_crowding + self._rise if self._reference else 0.0
        needed: Array = np.maximum(np.add.outer(some, others) / 2 + over, self.limits.threshold)
        return needed
