"""What holds for any order of sheets, edits and answers. `authorize` says who gets in."""

import random
import string
from dataclasses import dataclass
from datetime import datetime

import pytest

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.answers import Topic
from facelatch_tools.site.imports.applying import apply, state_of
from facelatch_tools.site.imports.columns import known_meaning
from personnel import DOORS_OF, TITLES, sheet
from sheets import plan_of

NAMES = {1: "Ann", 2: "Bob", 3: "Cat"}
CARDS = [1000 + 10 * number + n for number in NAMES for n in range(3)]


def any_sheet(rng):
    rows = [
        f"{number},{name},{rng.choice([*DOORS_OF, ''])},{rng.choice(['Active'] * 3 + ['Leave'])},"
        f"{rng.choice(['', '', '2020-01-01', '2080-01-01', '2099-01-01'])},"
        f"{1000 + 10 * number + rng.randrange(3)}"
        for number, name in NAMES.items()
        if number == 1 or rng.random() < 0.8
    ]
    if rng.random() < 0.3:  # another system's export
        return sheet(*(f"{row},all" for row in rows), titles=f"{TITLES},Hours")
    return sheet(*rows)


def answered(hr, content, choose):
    answers = []
    while questions := (plan := plan_of(hr.site, content, *answers)).open_questions:
        answers += [f"{q.topic.flag} {q.subject}={choose(q)}" for q in questions]
    assert not plan.problems
    return plan, answers


def any_edit(hr, rng):
    """Return a test of the ways in that it has withdrawn."""
    if not (people := sorted(hr.site.people.all(), key=lambda person: person.name)):
        return lambda *_: False
    person = rng.choice(people)
    cards = [card for card in CARDS if card // 10 % 100 == int(person.number)]
    match rng.choice(["suspend", "end", "hours", "card", "groups", "remove"]):
        case "suspend" if not person.suspended:
            hr.edit(person.id, suspended="yes")
        case "end" if person.end is None or person.end.day.year > 2070:
            hr.edit(person.id, end="2070-01-01")
            return lambda card, at: card in cards and at.year > 2070
        case "hours":
            hr.edit(person.id, hours="never")
        case "card" if person.cards:
            hr.edit(person.id, card="none")
            cards = person.cards
        case "groups" if person.groups:
            hr.edit(person.id, groups="none")
        case "remove":
            hr.site.people.remove(person.id)
        case _:
            cards = []
    return lambda card, _: card in cards


@pytest.mark.parametrize("seed", range(12))
def test_the_result_is_the_preview_and_a_second_import_changes_nothing(hr, seed):
    rng = random.Random(seed)
    for _ in range(10):
        any_edit(hr, rng)
        before, opened, content = state_of(hr.site), hr.opened_by(CARDS), any_sheet(rng)
        plan, answers = answered(hr, content, lambda q: rng.choice(list(q.choices)))
        assert state_of(hr.site) == before
        apply(hr.site, plan)
        after = hr.opened_by(CARDS)
        for line in (line for line in plan.lines if line.person_id):
            for ways, shown in (opened, line.doors_before), (after, line.doors_after):
                doors = {door for (_, door), id_ in ways.items() if id_ == line.person_id}
                assert doors in (set(), set(shown))
            if (person := hr.site.people.get(line.person_id)) and person.cards:
                assert doors == set(line.doors_after) or person.hours == ""
            old = before[0].get(line.person_id)
            if line.status == "unchanged":
                assert (person.cards, person.groups, person.end) == (old.cards, old.groups, old.end)
        once = state_of(hr.site)[:2]
        hr.imports(content, *answers)
        assert state_of(hr.site)[:2] == once


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_sheets_undoes_a_withdrawal(hr, seed):
    """Every answer is the loosest, but for those that knowingly give something back."""

    def choose(question):
        return (
            "no" if question.topic in (Topic.GIVE_BACK, Topic.REHIRE) else [*question.choices][-1]
        )

    rng, withdrawn = random.Random(seed), []
    sheets = [any_sheet(rng) for _ in range(6)]
    for _ in range(14):
        apply(hr.site, answered(hr, rng.choice(sheets), choose)[0])
        for at in datetime.now(), datetime(2075, 1, 1):
            opening = {card for card, _ in hr.opened_by(CARDS, at)}
            assert not [card for card in opening if any(ends(card, at) for ends in withdrawn)]
        if rng.random() < 0.3:
            withdrawn.append(any_edit(hr, rng))


def test_a_column_with_any_unknown_title_changes_nothing_until_it_is_answered(hr):
    rng, before = random.Random(0), state_of(hr.site)
    words = ["job", "end", "name", "e-mail", "phone", "title", "日付", "status", "birth"]
    for _ in range(100):
        noise = "".join(rng.choices(string.ascii_letters + "_(#", k=rng.randrange(6)))
        if known_meaning(title := " ".join([*rng.sample(words, rng.randrange(3)), noise]).strip()):
            continue
        content = f"Name,{title}\nAnn,{rng.choice(['yes', '2020-01-01', 'blue', '0'])}"
        plan = plan_of(hr.site, content)
        with pytest.raises(FacelatchError, match="open questions"):
            apply(hr.site, plan)
    assert state_of(hr.site) == before


@dataclass
class Employee:
    name: str
    department: str
    card: int
    status: str = "Active"
    end: str = ""


def test_a_year_of_monthly_sheets_ends_with_exactly_the_right_access(hr):
    rng, staff, numbers, cards = random.Random(1), {}, iter(range(1, 999)), [10_000]
    right = {Topic.MISSING: "suspend", Topic.SAME_PERSON: "yes", Topic.GIVE_BACK: "yes"}

    def new_card():
        cards.append(cards[-1] + 1)
        return cards[-1]

    for month in range(1, 13):
        for number, each in list(staff.items()):
            event = rng.random()
            if each.status == "Terminated" or each.end or event < 0.01:
                del staff[number]
            elif each.status == "On leave":
                each.status = rng.choice(["On leave", "Active"])
            elif event < 0.04:
                each.status = rng.choice(["On leave", "On leave", "Terminated"])
            elif event < 0.05:
                each.end = f"2020-{month:02}-01"
            elif event < 0.11:
                each.department = rng.choice([*DOORS_OF])
            elif event < 0.12:
                each.name = f"Renamed R{number}m{month}"
            elif event < 0.16:
                each.card = new_card()
        while len(staff) < 200:
            number = next(numbers)
            staff[number] = Employee(f"Person P{number}", rng.choice([*DOORS_OF]), new_card())
        rows = (
            f"{n},{e.name},{e.department},{e.status},{e.end},{e.card}" for n, e in staff.items()
        )
        apply(hr.site, answered(hr, sheet(*rows), lambda question: right[question.topic])[0])
        opened = hr.opened_by(cards)
        assert {way: hr.site.people.one(id_).name for way, id_ in opened.items()} == {
            (each.card, door): each.name
            for each in staff.values()
            if each.status == "Active" and not each.end
            for door in DOORS_OF[each.department]
        }
