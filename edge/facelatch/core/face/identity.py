"""When matches amount to one person."""

from collections.abc import Sequence
from dataclasses import dataclass

from facelatch.core.events import Reason
from facelatch.core.face.observations import Match


@dataclass(frozen=True)
class MatchThresholds:
    """The cosines that a match must reach."""

    threshold: float
    """The least for anyone. `Match.threshold` is the one for each comparison."""
    margin: float
    same_moment: float
    close_within: float
    """A score this little under its threshold may be of one person, or of look-alikes."""

    def person(self, match: Match) -> str | Reason:
        """The id of whoever one picture shows, or why it names nobody."""
        if match.nearest is None or not match.score >= max(match.threshold, self.threshold):
            return Reason.UNKNOWN
        if not match.score - match.runner_up >= self.margin:
            return Reason.AMBIGUOUS
        return match.nearest

    def agreed_people(self, named: Sequence[Match], midway: Match) -> set[str] | Reason:
        """Who it was, or which twins it could be: every `named` picture must name them.

        Shut eyes cost a picture some of its score, so the one from midway through the action is
        held to a different test: it must be of the same face as those around it.
        """
        if not all(match.likeness >= self.same_moment for match in (*named, midway)):
            return Reason.FACE_CHANGED
        each = []
        for match in named:
            if isinstance(person := self.person(match), Reason):
                return person
            each.append({person, *match.twins})
        return set.intersection(*each) or Reason.AMBIGUOUS
