from itertools import count, islice

from facelatch.core.door.lockout import Lockout
from facelatch.core.door.signals import Lights, Signals
from facelatch.core.events import Denial, Grant, Hint, Reason
from timeline import PAPER, STRANGER, Timeline

FAILURE = Denial(0, Reason.UNKNOWN)


def after(*events, every_s=3):
    pause = Lockout(0)
    for number, event in enumerate(events):
        pause.update(number * every_s)
        pause.handle(number * every_s, event)
    return pause


def hearing(story):
    pause = Lockout(0)
    for event in story.events:
        pause.handle(event.t, event)
    return pause


def test_five_failures_pause_for_thirty_seconds():
    assert not after(*[FAILURE] * 4).active
    pause = after(*[FAILURE] * 5)
    assert (pause.update(41.9), pause.active) == ([], True)
    assert (len(pause.update(42)), pause.active) == (1, False)


def test_only_a_run_of_real_failures_counts():
    assert not after(*[FAILURE] * 4, Grant(0, "member", "id", 0.9), FAILURE).active
    assert not after(*[FAILURE] * 5, every_s=400).active
    assert not after(*[Denial(0, Reason.FROZEN)] * 5).active


def test_a_denial_that_names_someone_counts_too():
    assert after(*[Denial(0, Reason.SUSPENDED, "member")] * 5).active


def test_pauses_grow_until_a_grant_or_half_an_hour_of_quiet():
    pause, clock = Lockout(0), count()

    def next_pause_s():
        began_t = next(clock)
        for _ in range(5):
            pause.handle(began_t, FAILURE)
        return next(t for t in clock if pause.update(t)) - began_t

    assert [next_pause_s() for _ in range(5)] == [30, 60, 120, 300, 300]
    pause.handle(next(clock), Grant(0, "member", "id", 0.9))
    assert [next_pause_s() for _ in range(2)] == [30, 60]
    for t in islice(clock, 1800):
        pause.update(t)
    assert next_pause_s() == 30


def test_passers_by_do_not_count():
    story = Timeline()
    for _ in range(6):
        story.look(0.5, yaw_deg=60).look(0.5).leave(1)
    assert hearing(story).strikes.failures == 0


def test_turning_away_before_each_time_out_does_not_escape_the_pause():
    story = Timeline()
    for _ in range(6):
        story.look(9).leave(0.6)
    assert (story.decisions, hearing(story).active) == ([], True)


def shown(story, seconds=7):
    signals, events, lights = Signals(), list(story.events), []
    for t in (step / 20 for step in range(seconds * 20)):
        while events and events[0].t <= t:
            signals.handle(events[0].t, events.pop(0))
        lights.append(signals.lights(t, None))
    return lights


def test_the_lights_do_not_say_which_check_failed():
    paper = Timeline().look(1.5, shape=PAPER).leave(2)
    stranger = Timeline().look(1, STRANGER).blink(match=STRANGER).look(0.4, STRANGER).leave(2)
    assert (paper.decisions, stranger.decisions) == (["wrong_shape"], ["unknown"])
    assert shown(paper) == shown(stranger)
    assert Lights(red=True, buzzer=True) in shown(paper)


def test_closer_blink_and_granted_each_look_different():
    stories = Timeline().look(short_side_px=80), Timeline().look(), Timeline().look().blink().look()
    masked = Timeline().look(cover=Hint.UNCOVER_FACE, shape=PAPER)
    assert len({tuple(shown(story, 2)) for story in (*stories, masked)}) == 4
    assert not any(lights.red for story in stories for lights in shown(story, 2))
