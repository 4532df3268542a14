"""Compares embeddings with the roster."""

import math
from collections.abc import Sequence

import numpy as np

from facelatch.core.identity import Bar
from facelatch.core.observations import Match
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Matching, Pack
from facelatch.store.roster import Roster


def bar_for(matching: Matching, people: int, at_least: float = 0.0) -> Bar:
    """Each person enrolled is one more chance for a stranger, so a large roster raises the bar."""
    tenfolds = math.log10(max(people / matching.up_to_people, 1))
    threshold = matching.threshold + tenfolds * matching.rise_per_tenfold
    return Bar(max(threshold, at_least), matching.margin, matching.same_moment)


class Matcher:
    def __init__(self, pack: Pack, roster: Roster) -> None:
        if roster.embedder_tag != pack.manifest.embedder_tag:
            raise FacelatchError(
                f"The roster was made by the embedder {roster.embedder_tag}, and the pack's is "
                f"{pack.manifest.embedder_tag}. Write the stick again, and sync it."
            )
        self._roster = roster
        self.bar = bar_for(pack.contents.matching, len(roster.names), roster.threshold)

    def match(self, embeddings: Sequence[Array]) -> list[Match]:
        """Match pictures that are all meant to be of one face."""
        stacked = np.array(embeddings)
        likenesses = (stacked @ stacked.T).min(axis=1)
        return [self._match(e, float(alike)) for e, alike in zip(stacked, likenesses, strict=True)]

    def _match(self, embedding: Array, likeness: float) -> Match:
        if not self._roster.names:
            return Match(None, -1.0, -1.0, likeness)
        scores = self._roster.templates @ embedding
        best = int(scores.argmax())
        score, scores[best] = float(scores[best]), -1
        return Match(self._roster.names[best], score, float(scores.max()), likeness)
