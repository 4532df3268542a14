"""Compares embeddings with the roster."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from facelatch.core.face.identity import MatchThresholds
from facelatch.core.face.observations import Match
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Matching, Pack
from facelatch.store.roster import Roster

# A person's own threshold. docs/recognition.md has the measurements behind each.
_DEVIATIONS = 4
_HALF_BELIEVED_AT = 20  # other people; the deviation of only a few scores is mostly chance
_MOST_RISE = 0.3  # of the way to a perfect score; any more, and their own photos fall short


def thresholds_for(matching: Matching, people: int, at_least: float = 0.0) -> MatchThresholds:
    """Each person enrolled is one more chance for a stranger, so the threshold rises with them."""
    tenfolds = math.log10(max(people / matching.up_to_people, 1))
    threshold = matching.threshold + tenfolds * matching.rise_per_tenfold
    return MatchThresholds(max(threshold, at_least), matching.margin, matching.same_moment)


class Matcher:
    def __init__(self, pack: Pack, roster: Roster) -> None:
        if roster.embedder_tag != pack.manifest.embedder_tag:
            raise FacelatchError(
                f"The roster was made by the embedder {roster.embedder_tag}, and the pack's is "
                f"{pack.manifest.embedder_tag}. Write the stick again, and sync it."
            )
        self._roster = roster
        self.thresholds = thresholds_for(pack.contents.matching, len(roster.ids), roster.threshold)
        self._usual = thresholds_for(pack.contents.matching, len(roster.ids)).threshold
        self._own_thresholds: dict[int, float] = {}
        self._twins: dict[str, list[int]] = defaultdict(list)
        for number, person in enumerate(roster.ids if roster.twins else ()):
            if person in roster.twins:
                self._twins[roster.twins[person]].append(number)

    def threshold(self, number: int) -> float:
        """The score needed to be taken for the roster's person with this number.

        The embedder sees some groups as alike, such as young children. Where the site's other
        people lie near someone, so will the strangers who come there, and the threshold rises.
        """
        if number not in self._own_thresholds:
            templates, usual = self._roster.templates, self._usual
            others, own = np.delete(templates @ templates[number], self._kin(number)), usual
            if others.size:
                highest = usual + _MOST_RISE * (1 - usual)
                beyond_most = min(others.mean() + _DEVIATIONS * others.std(), highest)
                believed = others.size / (others.size + _HALF_BELIEVED_AT)
                beyond_all = min(others.max() + self.thresholds.margin, highest)
                own = max(usual + believed * (beyond_most - usual), beyond_all)
            self._own_thresholds[number] = max(float(own), self.thresholds.threshold)
        return self._own_thresholds[number]

    def match(self, embeddings: Sequence[Array]) -> list[Match]:
        """Match pictures that are all meant to be of one face."""
        stacked = np.array(embeddings)
        likenesses = (stacked @ stacked.T).min(axis=1)
        return [self._match(e, float(alike)) for e, alike in zip(stacked, likenesses, strict=True)]

    def _match(self, embedding: Array, likeness: float) -> Match:
        if not self._roster.ids:
            return Match(None, -1.0, -1.0, likeness, self.thresholds.threshold)
        scores = self._roster.templates @ embedding
        best = int(scores.argmax())
        kin = {number: float(scores[number]) for number in self._kin(best)}
        scores[list(kin)] = -1
        ids, runner_up = self._roster.ids, float(scores.max())
        twins = frozenset(
            ids[number]
            for number, score in kin.items()
            if number != best
            and score >= max(self.threshold(number), runner_up + self.thresholds.margin)
        )
        return Match(ids[best], kin[best], runner_up, likeness, self.threshold(best), twins)

    def _kin(self, number: int) -> list[int]:
        """The numbers of this person and of any twins of theirs."""
        return self._twins.get(self._roster.twins.get(self._roster.ids[number], ""), [number])
