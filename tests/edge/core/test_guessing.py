"""Honest use keeps no wait going, and a guesser is still held to a few tries."""

import random

import pytest

from facelatch.core.access.checkpoint import Checkpoint, Memory
from facelatch.core.access.needs import parse_needs
from facelatch.core.access.policy import Policy
from facelatch.core.access.proofs import CardRead, PinTyped
from facelatch.core.access.rules import Rules

DAY_S, CARD = 86_400, 100_001


class Door:
    def __init__(self, needs):
        self.checkpoint = Checkpoint(0, Memory())
        self.checkpoint.policy = Policy(
            {
                "member": Rules(needs=parse_needs(needs), cards=frozenset([CARD]), pin=b"member"),
                "guest": Rules(needs=parse_needs("code"), pin=b"guest"),
            }
        )

    def hears(self, t, value):
        """Whether the door looked at this card or PIN."""
        proof = (CardRead if isinstance(value, int) else PinTyped)(t, "outside", value)
        return (
            getattr(self.checkpoint.present(proof, t, None)[-1], "reason", "") != "too_many_tries"
        )

    def guessed(self, tries, value):
        """Return the time of the last."""
        t = 0
        for number in range(tries):
            while not self.hears(t, value(number)):
                t += 1
        return t


def pin(number):
    return str(number).encode()


def card(number):
    return 200_000 + number


@pytest.mark.parametrize("needs", ["card+pin", "card"])
def test_a_member_who_types_their_pin_first_keeps_no_strangers_wait_going(needs):
    door = Door(needs)
    start_t, heard = door.guessed(12, pin), []
    for t in range(start_t + 60, start_t + DAY_S, 300):
        door.hears(t, b"member"), door.hears(t + 2, CARD)
        heard.append(door.hears(t + 100, b"guest"))
    assert all(heard[6:])


@pytest.mark.parametrize("after_a_guesser", [False, True])
def test_an_unknown_card_every_five_minutes_shuts_out_no_member(after_a_guesser):
    door = Door("card")
    start_t, heard = door.guessed(12 * after_a_guesser, card), []
    for t in range(start_t + 1, start_t + DAY_S, 10):
        if (t - start_t) % 300 == 1:
            door.hears(t, card(t + 100))
        heard.append(door.hears(t + 1, CARD))
    assert all(heard[100:])


def test_colleagues_cards_for_other_doors_stop_counting():
    door, rng, heard = Door("card"), random.Random(0), []
    for t in range(0, 2 * DAY_S, 10):
        if rng.random() < 10 / 120:
            door.hears(t, card(rng.randrange(50)))
        heard.append(door.hears(t + 1, CARD))
    assert all(heard[len(heard) // 2 :])


@pytest.mark.parametrize(("value", "every_s"), [(pin, 600), (card, 300)])
@pytest.mark.parametrize("rest_s", [1, 29, 121, 299, 301, 599])
def test_a_guesser_at_any_pace_gets_seven_tries_and_then_one_each_interval(value, every_s, rest_s):
    door, times, t = Door("card+pin"), [], 0
    while t < DAY_S / 4:
        heard = door.hears(t, value(len(times)))
        times += [t] * heard
        t += rest_s if heard else 1
    assert all(tries <= 7 + t / every_s for tries, t in enumerate(times, 1))
    assert times[5] >= 30
    assert times[6] >= 90


def test_a_members_own_proofs_buy_a_guesser_no_tries():
    door, tries = Door("card+pin"), 0
    for t in range(0, 6000, 20):
        tries += door.hears(t, pin(t))
        door.hears(t + 1, b"member"), door.hears(t + 2, CARD)
    assert tries <= 7 + 6000 / 600
