"""Which proofs open a door: alternatives, each a set of proofs, written as "face+pin, card"."""

import re
from collections.abc import Iterable

from facelatch.core.access.limits import Limit
from facelatch.core.events import Word


class Factor(Word):
    FACE = "face"
    CARD = "card"
    PIN = "pin"
    CODE = "code"
    """A guest's. It is typed as a PIN is."""


Alternatives = frozenset[frozenset[Factor]]

FACE_ALONE: Alternatives = frozenset([frozenset([Factor.FACE])])


def parse_needs(text: str) -> Alternatives:
    """Raise ValueError, with the cause, for what is not clear."""
    try:
        needs = frozenset(
            frozenset(Factor(word.strip()) for word in part.split("+"))
            for part in re.split("[,;]", text.lower())
        )
    except ValueError as error:
        raise ValueError(
            f'"{text}" is not like "face+pin, card", made of face, card, pin and code'
        ) from error
    if any(Factor.CODE in each and len(each) > 1 for each in needs):
        raise ValueError("a guest has only a code, so nothing can be joined to that")
    return needs


def format_needs(needs: Alternatives) -> str:
    order = list(Factor).index
    rows = sorted(sorted(map(order, each)) for each in needs)
    return ", ".join("+".join(list(Factor)[place] for place in row) for row in rows)


def meeting_both(one: Alternatives, other: Alternatives) -> Alternatives:
    return _simplest(a | b for a in one for b in other)


def asks_at_least(needs: Alternatives, least: Alternatives) -> bool:
    return all(any(each >= minimum for minimum in least) for each in needs)


def _common_written_needs(one: str, other: str) -> str:
    either = meeting_both(parse_needs(one), parse_needs(other))
    # A code cannot be joined to anything, so it stays only if both list it.
    return format_needs(frozenset(e for e in either if len(e) == 1 or "code" not in e)) or one


PROOFS = Limit(asks_at_least, meeting_both)
WRITTEN_PROOFS = Limit(
    lambda one, other: asks_at_least(parse_needs(one), parse_needs(other)), _common_written_needs
)


def _simplest(alternatives: Iterable[frozenset[Factor]]) -> Alternatives:
    """Where a card alone will do, a card and a PIN need not be listed."""
    every = set(alternatives)
    return frozenset(each for each in every if not any(other < each for other in every))
