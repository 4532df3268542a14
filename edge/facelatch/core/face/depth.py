"""Judges depth readings: is there enough, is it life-sized, and is every region face-shaped?"""

from collections.abc import Sequence
from statistics import fmean

from facelatch.core.events import Reason
from facelatch.core.face.observations import Shape

MIN_COVERAGE = 0.5
# Log odds. Above even, as a wrongly opened door is worse than a second try.
MIN_SCORE = 1.5
# Real adults measured 54 to 74 mm on Kinect depth. Children go down to about 50.
EYE_GAP_MM = (48.0, 80.0)


def has_depth(shape: Shape) -> bool:
    return shape.coverage >= MIN_COVERAGE


def depth_fault(shapes: Sequence[Shape]) -> Reason | None:
    """Judge some readings together. One bad frame in four is forgiven, but no more.

    An average would let noise carry a good mask over the line now and then.
    """
    usable = [shape for shape in shapes if has_depth(shape)]
    if len(usable) <= len(shapes) / 2:
        return Reason.NO_DEPTH
    if not EYE_GAP_MM[0] <= fmean(shape.eye_gap_mm for shape in usable) <= EYE_GAP_MM[1]:
        return Reason.WRONG_SIZE
    like_a_face = sum(
        bool(shape.scores) and all(score > MIN_SCORE for score in shape.scores.values())
        for shape in usable
    )
    if len(usable) - like_a_face > len(usable) // 4:
        return Reason.WRONG_SHAPE
    return None
