"""No order or timing of proofs grants, unless one person gave what the door asks of them.

The oracle knows only who really presented what, and shares no code with the machine.
"""

from dataclasses import replace
from math import nan

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from facelatch.core.access.checkpoint import Checkpoint, Memory
from facelatch.core.access.needs import parse_needs
from facelatch.core.access.policy import Policy
from facelatch.core.access.proofs import CardRead, PinTyped
from facelatch.core.access.rules import Rules
from facelatch.core.events import Grant, Identified

CARDS = {"ann": 100_001, "bob": 100_002, "stranger": 100_003}
NEEDS = ["face", "card", "pin", "face+pin", "face+card", "card+pin", "face+card+pin"]


def rules_of(who, needs, **more):
    pins = {"pin": f"{who} pin".encode(), "duress_pin": f"{who} duress".encode()}
    return Rules(needs=parse_needs(needs), cards=frozenset([CARDS[who]]), **pins | more)


class Door:
    def __init__(self, needs="card+pin", memory=None, **rules):
        self.checkpoint, self.t, self.events = Checkpoint(0, memory or Memory()), 0.0, []
        self.checkpoint.policy = Policy(
            {who: rules_of(who, needs) for who in ("ann", "bob")} | rules
        )

    def give(self, who, what, after_s=1.0, age_s=0.0):
        """Return the answer, in a word."""
        self.t += after_s
        t, faces = self.t - age_s, tuple(who.split(" or "))
        proofs = {
            "face": Identified(t, faces, 0.8, 0.6),
            "card": CardRead(t, "outside", CARDS.get(who, 0)),
        }
        proof = proofs.get(what) or PinTyped(t, "outside", f"{who} {what}".encode())
        self.events += self.checkpoint.present(proof, self.t, None)
        self.answer = answer = self.events[-1]
        return (
            answer.person_id
            if answer.name == "granted"
            else getattr(answer, "reason", None) or answer.hint
        )

    def seconds_until_heard(self, *steps):
        began_t = self.t
        while [self.give(*step, after_s=0.5) for step in steps][-1] == "too_many_tries":
            pass
        return round(self.t - began_t, -1)


needs = st.sets(st.sampled_from(NEEDS), min_size=1, max_size=3).map(", ".join)
steps = st.tuples(
    st.sampled_from(["ann", "ann", "bob", "stranger"]),
    st.sampled_from(["face", "card", "pin", "duress"]),
    st.sampled_from([0.0, 0.1, 1, 7, 14.9, 15.1, 400]),
)
stories = st.lists(steps, max_size=12)


def grants(needs, story):
    """Yield each person let in, with what was presented since the last, and when."""
    door, given = Door(needs), []
    for who, what, after_s in story:
        door.give(who, what, after_s)
        given.append((who, what.replace("duress", "pin"), door.t))
        if isinstance(door.answer, Grant):
            yield door.answer.person_id, given
            given = []


@settings(max_examples=2000)
@given(needs, stories)
def test_every_grant_rests_on_one_persons_own_fresh_proofs(needs, story):
    for person, presented in grants(needs, story):
        last_who, _, now = presented[-1]
        theirs = {what for who, what, t in presented if who == person and now - t <= 15}
        assert last_who == person != "stranger"
        assert any(set(each.split("+")) <= theirs for each in needs.split(", "))


def test_the_stories_do_reach_grants_on_three_proofs_with_someone_else_about():
    assert find(stories, lambda s: any("bob" in str(g) for _, g in grants("face+card+pin", s)))


@given(
    st.sampled_from(NEEDS).flatmap(lambda n: st.tuples(st.just(n), st.permutations(n.split("+"))))
)
def test_a_persons_own_proofs_open_in_any_order(case):
    door = Door(case[0])
    assert [door.give("ann", what) for what in case[1]][-1] == "ann"
    assert door.checkpoint.memory == Memory()


@pytest.mark.parametrize("age_s", [4, nan])
def test_a_stale_proof_opens_nothing(age_s):
    assert Door("face").give("ann", "face", age_s=age_s) == "fault"


def test_the_door_says_what_is_wanted_and_gives_up():
    door = Door("face+pin, face+card", bob=rules_of("bob", "face+card"))
    assert [door.give(*step) for step in (("ann", "face"), ("bob", "face"))] == [
        "enter_pin",
        "present_card",
    ]
    (denial,) = door.checkpoint.update(door.t + 15)
    assert (denial.reason, denial.person_id, door.checkpoint.wanted) == ("incomplete", "bob", None)
    assert door.give("ann", "card") == "show_face"


def test_a_pin_that_comes_first_is_answered_alike_whether_or_not_it_is_anyones():
    right, wrong = Door(ann=rules_of("ann", "card+pin", suspended=True)), Door()
    for door, who in (right, "ann"), (wrong, "stranger"):
        door.give(who, "duress")
        door.events += door.checkpoint.update(99)
    assert (right.events, right.checkpoint.memory) == (wrong.events, wrong.checkpoint.memory)


def test_a_pin_that_two_people_share_opens_nothing_alone():
    door = Door("pin, card+pin", bob=rules_of("bob", "pin", pin=b"ann pin"))
    assert [door.give("ann", "pin"), door.give("ann", "card")] == ["present_card", "ann"]


def test_a_twins_own_pin_or_card_says_which_it_is():
    door = Door("face+pin, face+card", bob=rules_of("bob", "face+pin", suspended=True))
    for who, what, answer in (
        ("ann", "pin", "ann"),
        ("bob", "pin", "suspended"),
        ("ann", "card", "ann"),
    ):
        assert [door.give("ann or bob", "face"), door.give(who, what)] == ["enter_pin", answer]


def test_a_persons_waits_grow_survive_a_restart_and_are_nobody_elses():
    door, guess = Door(), [("ann", "card"), ("stranger", "pin")]
    assert [door.seconds_until_heard(*guess) for _ in range(8)] == [0] * 5 + [30, 60, 120]
    assert [door.give("bob", what) for what in ("card", "pin")][-1] == "bob"
    assert [door.give("ann", what) for what in ("pin", "card")][-1] == "enter_pin"
    door = Door(memory=door.checkpoint.memory)
    assert door.seconds_until_heard(("ann", "card"), ("ann", "pin")) == 240
    assert (door.answer.name, "person ann" in door.checkpoint.memory.guesses) == ("granted", False)


def test_guessing_at_the_keypad_shuts_out_no_face_card_or_pin_after_one():
    guest = Rules(needs=parse_needs("code"), pin=b"guest pin")
    door = Door("face, card+pin", guest=guest)
    assert [door.seconds_until_heard((f"guess {n}", "pin")) for n in range(7)] == [0] * 5 + [30, 60]
    assert door.give("guest", "pin") == "too_many_tries"
    assert [door.give("ann", "face"), door.give("bob", "card"), door.give("bob", "pin")] == [
        "ann",
        "enter_pin",
        "bob",
    ]
    assert (door.seconds_until_heard(("guest", "pin")), door.answer.person_id) == (660, "guest")
    assert door.checkpoint.memory.guesses == {"keypad outside": 6}
    for t in range(0, 6000, 10):
        door.checkpoint.update(door.t + t)
    assert door.checkpoint.memory.guesses == {}


def test_card_numbers_cannot_be_tried_quickly_but_one_wrong_card_is_no_guessing():
    door = Door("card")
    assert {door.give("stranger", "card") for _ in range(9)} == {"unknown_card"}
    for number in range(4):
        door.checkpoint.present(CardRead(door.t, "outside", number + 1), door.t, None)
    assert door.seconds_until_heard(("ann", "card")) == 30


def test_a_duress_pin_opens_as_usual_and_raises_its_alarm_even_in_a_refusal():
    usual, forced = Door(), Door()
    for door, what in (usual, "pin"), (forced, "duress"):
        door.give("ann", "card"), door.give("ann", what)
    (alarm,) = (event for event in forced.events if event not in usual.events)
    assert (alarm.alarm, alarm.person_id, forced.answer) == ("duress", "ann", usual.answer)
    waiting = Door(memory=Memory({"person ann": 9}))
    assert [waiting.give("ann", "card"), waiting.give("ann", "duress")][-1] == "too_many_tries"
    assert waiting.checkpoint.under_duress


def test_a_code_for_one_use_is_spent_for_good():
    guest = Rules(needs=parse_needs("code"), pin=b"guest pin", once=True)
    door = Door(guest=guest)
    assert [door.give("guest", "pin") for _ in range(2)] == ["guest", "code_used"]
    assert Door(memory=door.checkpoint.memory, guest=guest).give("guest", "pin") == "code_used"


def test_a_lockdown_admits_only_those_marked_for_it():
    door = Door(
        "card", Memory(lockdown=True), bob=replace(rules_of("bob", "card"), in_lockdown=True)
    )
    assert [door.give(who, "card") for who in ("ann", "bob")] == ["lockdown", "bob"]
