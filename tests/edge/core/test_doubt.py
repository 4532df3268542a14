"""A face that matches, with eyes or a mouth that may be someone else's."""

import math

import pytest

from facelatch.core.events import Expression
from timeline import AGAPE, SMILING, STRANGER, Timeline


def blinking(eyes, mouth=0.03, **options):
    story = Timeline(**options)
    story.margins = {"eyes": eyes, "mouth": mouth}
    return story.look().blink().look(0.1)


def smiling(story, mouth=SMILING):
    return story.look(2).look(0.3, mouth=mouth)


def test_a_member_whose_eyes_are_their_own_is_asked_for_no_more():
    story = blinking(eyes=0.0)
    assert (story.decisions, story.hints) == (["member"], ["blink"])


def test_a_member_in_new_spectacles_is_asked_to_smile_and_gets_in():
    story = blinking(eyes=-0.01)
    assert story.decisions == []
    assert smiling(story).decisions == ["member"]
    assert story.hints[-1] == "smile"


@pytest.mark.parametrize("eyes", [-0.01, math.nan])
def test_a_print_with_eye_holes_cannot_blink_its_way_out_of_doubt(eyes):
    story = blinking(eyes)
    story.margins["eyes"] = 0.1
    for _ in range(7):
        story.look(0.8).blink()
    assert story.decisions == ["no_expression"]


def test_a_print_with_a_hole_for_the_mouth_too_is_asked_twice_and_refused():
    story = smiling(blinking(eyes=-0.02, mouth=-0.01))
    assert story.decisions == []
    assert smiling(story).decisions == ["other_features"]


def test_a_second_smile_is_averaged_with_the_first():
    story = smiling(blinking(eyes=-0.02, mouth=-0.03))
    story.margins["mouth"] = 0.03
    assert smiling(story).decisions == ["other_features"]


def test_the_smile_must_be_on_the_same_face():
    story = blinking(eyes=-0.01).look(2).look(0.3, STRANGER, mouth=SMILING)
    assert story.decisions == ["unknown"]


@pytest.mark.parametrize("leave", [lambda s: s.leave(1), lambda s: s.look(0.1, track=2)])
def test_turning_away_in_doubt_counts_as_a_failure(leave):
    assert leave(blinking(eyes=-0.01)).decisions == ["no_expression"]


def test_someone_who_cannot_smile_is_asked_for_their_own_action():
    story = blinking(eyes=-0.01, by_person={"member": Expression.OPEN_MOUTH})
    assert smiling(story, AGAPE).decisions == ["member"]


def test_the_mouth_of_someone_who_need_not_blink_is_checked():
    story = Timeline(by_person={"member": Expression.SMILE})
    story.margins["mouth"] = -0.01
    assert smiling(smiling(smiling(story))).decisions == ["other_features"]
