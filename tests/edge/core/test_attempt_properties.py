"""No sequence of observations reaches `unlock` without gate, depth, blink and match on one track.

The oracle reads only the frames that were shown, and shares no code with the machine.
"""

from dataclasses import replace
from itertools import pairwise
from math import nan

from hypothesis import find, given, settings
from hypothesis import strategies as st

from facelatch.core.events import State
from facelatch.core.face.attempt import TRANSITIONS
from facelatch.core.face.observations import Change, Eyes
from timeline import CHANGED, FACE, HEAD, MEMBER, OPEN, PAPER, SHUT, STRANGER, UNCHANGED, Timeline

FLAWS = [
    {"track": 2},
    {"short_side_px": 100},
    {"short_side_px": 115},
    {"yaw_deg": 40},
    {"yaw_deg": nan},
    {"shape": PAPER},
    {"shape": replace(HEAD, coverage=0)},
    {"shape": replace(HEAD, eye_gap_mm=20)},
    {"shape": replace(HEAD, scores={"features": 9, "skin": nan})},
    {"shape": None},
    {"eyes": None},
    {"eyes": Eyes(nan, nan, 0, CHANGED)},
    {"eyes": replace(SHUT, disturbance=nan)},
    {"eyes": replace(SHUT, disturbance=2)},
    {"eyes": replace(SHUT, change=UNCHANGED)},
    {"eyes": replace(SHUT, change=Change(nan, nan, nan))},
    {"match": STRANGER},
    {"match": replace(MEMBER, nearest="another")},
    {"match": replace(MEMBER, likeness=0.2)},
    {"match": replace(MEMBER, runner_up=0.79)},
    {"fresh": False},
    {"absent": True},
    {"gap_s": 0.3},
    {"gap_s": 0.7},
    {"gap_s": 2.5},
]
# Half the stretches are flawless, or hardly any story would come near an unlock.
flaws = st.just({}) | st.sampled_from(FLAWS)
stretches = st.tuples(st.integers(1, 14), flaws)
stories = st.lists(st.tuples(stretches, stretches, stretches), min_size=1, max_size=5)


def tell(story):
    """Yield the frames shown so far, at each grant."""
    timeline, shown = Timeline(), []
    for phases in story:
        for eyes, (frames, flaw) in zip((OPEN, SHUT, OPEN), phases, strict=True):
            flaw = {"eyes": eyes, **flaw}
            timeline.skip(flaw.pop("gap_s", 0))
            match, fresh = flaw.pop("match", MEMBER), flaw.pop("fresh", True)
            face = None if flaw.pop("absent", False) else replace(FACE, **flaw)
            for _ in range(frames):
                before = len(timeline.decisions)
                timeline.frame(face, match, fresh=fresh)
                if face and fresh:
                    shown.append((timeline.t, face, match))
                if set(timeline.decisions[before:]) & {"member", "another"}:
                    yield timeline.decisions[-1], list(shown)


def unbroken_track(shown):
    track = [shown[-1]]
    for later, earlier in pairwise(reversed(shown)):
        if earlier[1].track != later[1].track or later[0] - earlier[0] > 0.5:
            break
        track.insert(0, earlier)
    return track


@settings(max_examples=1500)
@given(stories)
def test_every_unlock_rests_on_whole_evidence_from_one_track(story):
    for person, shown in tell(story):
        letters = ""
        for _, face, match in unbroken_track(shown):
            named = match.nearest == person and match.score - match.runner_up >= 0.08
            named = named and match.score >= 0.6 and match.likeness >= 0.6
            letters += "G" * (face.short_side_px >= 120 and abs(face.yaw_deg) <= 20)
            letters += "o" * (face.shape == HEAD and face.eyes == OPEN)
            letters += "s" * (face.shape == HEAD and face.eyes == SHUT)
            letters += "M" * (named and face.eyes != SHUT)
        assert appears_in_order("Goso", letters)
        assert appears_in_order("GMMsM", letters)


def appears_in_order(wanted, letters):
    remaining = iter(letters)
    return all(letter in remaining for letter in wanted)


def test_the_stories_do_reach_unlock_with_flaws_in_them():
    def flawed_but_granted(story):
        return any(flaw for phases in story for _, flaw in phases) and any(tell(story))

    assert find(stories, flawed_but_granted)


def test_the_table_has_one_way_to_unlock():
    path = [State.GATE, State.DEPTH, State.BLINK, State.RECOGNIZE, State.UNLOCK]
    for before, state in pairwise(path):
        in_doubt = [State.RECOGNIZE] if state is State.BLINK else []  # a step back, for more
        leading_here = [s for s, ways in TRANSITIONS.items() if state in ways.values()]
        assert leading_here == [before, *in_doubt]
