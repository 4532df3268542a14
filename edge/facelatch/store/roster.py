"""The faces that a door knows: a few vectors a person, and never a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from facelatch.frame import Array


@dataclass(frozen=True, eq=False)
class Roster:
    embedder_tag: str
    """Templates mean nothing to any embedder but the one that made them."""
    ids: list[str]
    templates: Array
    """A unit vector for each person."""
    threshold: float = 0.0
    """The site's own, which counts only where it is above the pack's."""
    twins: Mapping[str, str] = field(default_factory=dict)
    """By person id, a label that people whose faces cannot be told apart have in common."""
    painted: Mapping[str, bytes] = field(default_factory=dict)
    """By person id, their `PaintedTemplates`, if they have any for the pack's reference."""
