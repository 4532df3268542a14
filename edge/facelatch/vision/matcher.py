"""Compares embeddings with the roster."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from facelatch.core.face.observations import Feature, Match
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Pack
from facelatch.store.roster import Roster
from facelatch.vision.features import feature_margin
from facelatch.vision.thresholds import Thresholds

_MOST_RISE = 0.3  # of the way to a perfect score; any more, and their own photos fall short


class Matcher:
    def __init__(self, pack: Pack, roster: Roster) -> None:
        if roster.embedder_tag != pack.manifest.embedder_tag:
            raise FacelatchError(
                f"The roster was made by the embedder {roster.embedder_tag}, and the pack's is "
                f"{pack.manifest.embedder_tag}. Write the stick again, and sync it."
            )
        self._roster, self._contents = roster, pack.contents
        self._each = Thresholds(pack, len(roster.ids), roster.threshold)
        self.thresholds = self._each.limits
        self._nearest_others: dict[int, float] = {}
        self._twins: dict[str, list[int]] = defaultdict(list)
        for number, person in enumerate(roster.ids if roster.twins else ()):
            if person in roster.twins:
                self._twins[roster.twins[person]].append(number)

    def match(self, embeddings: Sequence[Array]) -> list[Match]:
        """Match pictures that are all meant to be of one face."""
        stacked = np.array(embeddings)
        likenesses = (stacked @ stacked.T).min(axis=1)
        return [self._match(e, float(alike)) for e, alike in zip(stacked, likenesses, strict=True)]

    def feature_margin(
        self, person: str | None, feature: Feature, picture: tuple[Array, Array]
    ) -> float | None:
        """None for someone who has no painted templates. The site names all such people."""
        reference, roster = self._contents.reference, self._roster
        if reference is None or person is None or person not in roster.painted:
            return None
        template, painted = roster.templates[roster.ids.index(person)], roster.painted[person]
        return feature_margin(feature, picture, template, painted, reference.feature_allowance)

    def _match(self, embedding: Array, likeness: float) -> Match:
        if not self._roster.ids:
            return Match(None, -1.0, -1.0, likeness, self.thresholds.threshold)
        scores = self._roster.templates @ embedding
        best = int(scores.argmax())
        kin = {number: float(scores[number]) for number in self._kin(best)}
        scores[list(kin)] = -1
        ids, runner_up = self._roster.ids, float(scores.max())
        needed = {number: self._threshold(number, embedding) for number in kin}
        twins = frozenset(
            ids[number]
            for number, score in kin.items()
            if number != best and score >= max(needed[number], runner_up + self.thresholds.margin)
        )
        return Match(ids[best], kin[best], runner_up, likeness, needed[best], twins)

    def _threshold(self, number: int, embedding: Array) -> float:
        """The score that a picture needs, to be taken for the roster's person with this number.

        Where another member resembles them, such as a relative, so may a stranger who comes to
        this door. So the picture must also beat that member's own score by the margin.
        """
        templates, usual = self._roster.templates, self._contents.matching.threshold
        if number not in self._nearest_others:
            others = np.delete(templates @ templates[number], self._kin(number))
            self._nearest_others[number] = float(others.max(initial=-1))
        beyond_others = min(
            self._nearest_others[number] + self.thresholds.margin, usual + _MOST_RISE * (1 - usual)
        )
        own = self._each.between(templates[[number]], embedding[np.newaxis]).item()
        return float(np.maximum(own, beyond_others))  # which, unlike `max`, passes on a NaN

    def _kin(self, number: int) -> list[int]:
        """The numbers of this person and of any twins of theirs."""
        return self._twins.get(self._roster.twins.get(self._roster.ids[number], ""), [number])
