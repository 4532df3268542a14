"""What someone presents at a door. None of these is ever logged or shown as it is."""

from dataclasses import dataclass, field

from facelatch.core.access.needs import Factor
from facelatch.core.events import Identified


@dataclass(frozen=True)
class CardRead:
    t: float
    reader: str
    number: int


@dataclass(frozen=True)
class PinTyped:
    t: float
    reader: str
    hash: bytes = field(repr=False)


Proof = Identified | CardRead | PinTyped

FACTORS: dict[type, frozenset[Factor]] = {
    Identified: frozenset([Factor.FACE]),
    CardRead: frozenset([Factor.CARD]),
    PinTyped: frozenset([Factor.PIN, Factor.CODE]),
}
