"""Judges depth readings: is there enough, is it life-sized, and is every region face-shaped?"""

from collections.abc import Sequence
from statistics import fmean

from facelatch.core.events import Reason
from facelatch.core.observations import Shape

MIN_COVERAGE = 0.5
# Log odds. Above even, as a wrongly opened door is worse than a second try.
MIN_SCORE = 1.5
# Real adults measured 54 to 74 mm on Kinect depth. Children go down to about 50.
EYE_GAP_MM = (48.0, 80.0)


def has_depth(shape: Shape) -> bool:
    return shape.coverage >= MIN_COVERAGE


def depth_fault(shapes: Sequence[Shape]) -> Reason | None:
    """Judge some readings together. Noise averages out over them, and a wrong shape does not."""
    usable = [shape for shape in shapes if has_depth(shape)]
    if len(usable) <= len(shapes) / 2:
        return Reason.NO_DEPTH
    if not EYE_GAP_MM[0] <= fmean(shape.eye_gap_mm for shape in usable) <= EYE_GAP_MM[1]:
        return Reason.WRONG_SIZE
    scores = [fmean(shape.scores[region] for shape in usable) for region in usable[0].scores]
    if not scores or not all(score > MIN_SCORE for score in scores):
        return Reason.WRONG_SHAPE
    return None
