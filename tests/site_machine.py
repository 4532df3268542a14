"""A state machine over a site, its doors and its sticks, with safety rules 8 to 10 as invariants.

It works through the commands, and imports little, so that it can also be run on a released version.
Faces and models are scripted: what is tested is who is allowed in, not who is recognised.
"""

import contextlib
import hashlib
import io
import json
import os
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from nacl.pwhash import argon2id

from facelatch.errors import FacelatchError
from facelatch.store.pack import Manifest, Pack
from facelatch.store.unit import Storage
from facelatch_tools.packs.recipe import default_recipe
from facelatch_tools.site.people.portraits import Portraits

PEOPLE, DOORS = ["Ann", "Bob", "Cat"], ["Front", "Back"]
RELEASED = not hasattr(Storage, "setup")
people, doors, any_one = st.sampled_from(PEOPLE), st.sampled_from(DOORS), st.integers(0, 7)


@cache
def _command(name):
    return next((e.load() for e in entry_points(group="facelatch.commands", name=name)), None)


def facelatch(name, *arguments):
    """Return its rows, or None if it failed."""
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        try:
            _command(name).main([*map(str, arguments), "--json"], standalone_mode=False)
        except (FacelatchError, SystemExit):
            return None
    return [json.loads(line) for line in out.getvalue().splitlines()]


def admitted(state):
    try:
        if RELEASED:
            roster = Storage(state).unit().roster
            return {name for name in roster.names if not roster.bar(name, time.time())}
        policy = Storage(state).setup().policy
        return {policy.name(p) for p in policy.rules if not policy.denial_reason(p, time.time())}
    except FacelatchError:
        return set()


def scripted_pack(name):
    sha256 = {"model": hashlib.sha256(name.encode()).hexdigest()}
    manifest = Manifest(1, name, "tag", default_recipe().contents, sha256, {})
    return Pack(manifest, lambda _: name.encode())


@contextlib.contextmanager
def scripted_models():
    def embed(_, crop):
        return np.eye(8, dtype=np.float32)[PEOPLE.index(crop.decode())]

    def start(portraits, _):
        portraits.embedder = SimpleNamespace(tag="tag")

    first = scripted_pack("first")
    testers = ["upkeep.sync", "upkeep.packs"] if RELEASED else ["maintenance.packs"]
    pack_checker = "cli.models" if RELEASED else "site.calibration"
    patches = [
        patch.multiple(Portraits, __init__=start, embed=embed, crop_to_enrol=lambda _, crop: crop),
        patch("facelatch_tools.site.people.enrolment.read_photo", Path.read_bytes),
        patch("facelatch_tools.site.site.default_pack", lambda: first),
        patch.multiple(
            import_module(f"facelatch_tools.{pack_checker}"),
            self_test=id,
            require_fit_for_a_door=id,
            require_no_new_mix_ups=lambda *_: None,
        ),
        *(patch(f"facelatch.{name}.self_test_apart", lambda *_: "model") for name in testers),
        patch("facelatch_tools.site.access.doors.available_timezones", lambda: {"UTC"}),
        patch.multiple(argon2id, OPSLIMIT_MODERATE=1, MEMLIMIT_MODERATE=argon2id.MEMLIMIT_MIN),
        patch.dict(os.environ, FACELATCH_PASSPHRASE="correct horse"),
    ]
    with contextlib.ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        yield


@dataclass(eq=False)
class Withdrawal:
    person: str
    how: str
    doors: list[str]
    made_s: float


@dataclass(eq=False)
class Place:
    """A stick, a backup or one pairing of a unit, with the withdrawals that it has been told of."""

    path: Path
    knows: set = field(default_factory=set)
    units: set = field(default_factory=set)
    """Those that the site had, when it wrote this."""
    written_s: float = 0
    door: str = ""
    code: str = ""


class SiteMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir="/dev/shm" if Path("/dev/shm").is_dir() else None))
        self.now_s, self.made = 1_800_000_000, 0
        self.clock = patch("time.time", lambda: self.now_s)
        self.clock.start()
        self.site = Place(self.new_path())
        self.in_force, self.ever_withdrawn = set(), set()
        self.sticks, self.backups, self.units, self.at_door = [], [], [], {}
        self.restored = False

    def teardown(self):
        self.clock.stop()
        shutil.rmtree(self.folder)

    def new_path(self):
        self.made += 1
        return self.folder / str(self.made)

    def at_the_site(self, *command):
        self.now_s += 60
        return facelatch(*command, "--site", self.site.path)

    def withdraw(self, person, how, doors=DOORS):
        self.in_force.add(withdrawal := Withdrawal(person, how, doors, self.now_s))
        self.site.knows.add(withdrawal)
        self.ever_withdrawn.add(person)

    def give_back(self, person, how):
        self.in_force -= {w for w in self.in_force if (w.person, w.how) == (person, how)}

    def kept_out(self, door, withdrawals):
        return {w.person for w in self.in_force & withdrawals if door in w.doors}

    @initialize(both_paired=st.booleans())
    def set_up(self, both_paired):
        self.at_the_site("init")
        self.import_([*PEOPLE[:2]])
        for door in DOORS:
            self.new_code(door, same_board=False)
        self.write(0, new=True)
        for number in range(1 + both_paired):
            self.sync(number, 0)
        self.back_up()

    @rule(names=st.sampled_from([PEOPLE, PEOPLE[2:]]))
    def import_(self, names):
        root = self.new_path()
        for name in names:
            (root / name).mkdir(parents=True)
            (root / name / "photo").write_text(name)
        self.at_the_site("import", root)

    @rule(person=people, how=st.sampled_from(["suspended", "end", *DOORS]), back=st.booleans())
    def edit(self, person, how, back):
        values = {"suspended": ("yes", "no"), "end": ("2020-01-01", "none")}
        if how in values:
            if self.at_the_site("edit", person, f"--{how}", values[how][back]):
                self.give_back(person, how) if back else self.withdraw(person, how)
        elif self.at_the_site("edit", person, "--doors", "all" if back else how):
            for door in DOORS:
                keeps = back or door == how
                self.give_back(person, door) if keeps else self.withdraw(person, door, [door])

    @rule(person=people)
    def remove(self, person):
        if self.at_the_site("remove", person):
            self.withdraw(person, "removed")

    @rule(person=people, how=st.sampled_from(["suspended", "removed"]), skip=doors, code=doors)
    def withdraw_and_then_lose_the_laptop(self, person, how, skip, code):
        """The hardest history, which single steps would seldom happen upon."""
        self.remove(person) if how == "removed" else self.edit(person, how, back=False)
        self.trip(skip, no_models=False, read=True)
        self.restore(len(self.backups) - 1)
        self.new_code(code, same_board=False)
        self.trip(None, no_models=False, read=False)

    @rule()
    def back_up(self):
        path = self.new_path()
        assert self.at_the_site("backup", path)
        self.backups.append(Place(path, set(self.site.knows), set(self.site.units)))

    @rule(which=any_one)
    def restore(self, which):
        backup = self.backups[which % len(self.backups)]
        self.site = Place(self.new_path(), set(backup.knows), set(backup.units))
        assert self.at_the_site("restore", backup.path)
        # A withdrawal that neither the backup nor any of its doors heard of is beyond recovery.
        self.in_force &= backup.knows.union(*(unit.knows for unit in backup.units))
        self.restored = True

    @precondition(lambda self: self.restored and not RELEASED)
    @rule()
    def stop_waiting(self):
        assert self.at_the_site("recover", "--accept")
        self.in_force &= self.site.knows

    @rule(door=doors, same_board=st.booleans())
    def new_code(self, door, same_board):
        (row,) = self.at_the_site("doors", "add", door, "--again", "--timezone", "UTC")
        unit = Place(self.new_path(), door=door, code=row["code"])
        if same_board and (old := self.at_door[door]).path.exists():
            assert facelatch("unit", "reset", "--yes", "--state", old.path)
            old.path.rename(unit.path)
            old.code = ""
        self.units.append(unit)
        self.site.units.add(unit)
        self.at_door[door] = unit

    @rule(which=any_one, new=st.booleans())
    def write(self, which, new):
        if new or not self.sticks:
            self.sticks.append(stick := Place(self.new_path()))
            stick.path.mkdir()
        else:
            stick = self.sticks[which % len(self.sticks)]
        assert self.at_the_site("stick", "write", stick.path) is not None
        stick.knows, stick.units = set(self.site.knows), set(self.site.units)
        stick.written_s = self.now_s

    @precondition(lambda self: self.sticks)
    @rule(which=any_one, lose=st.booleans())
    def copy_or_lose(self, which, lose):
        stick = self.sticks[which % len(self.sticks)]
        if lose:
            self.sticks.remove(stick)
        else:
            path = shutil.copytree(stick.path, self.new_path())
            self.sticks.insert(0, Place(path, stick.knows, stick.units, stick.written_s))

    @precondition(lambda self: self.sticks)
    @rule(which=any_one)
    def read(self, which):
        self.at_the_site("stick", "read", self.sticks[which % len(self.sticks)].path)

    @precondition(lambda self: self.sticks)
    @rule(number=any_one, which=any_one)
    def sync(self, number, which):
        self.sync_unit(self.units[number % len(self.units)], self.sticks[which % len(self.sticks)])

    def sync_unit(self, unit, stick):
        if not unit.code:
            return
        before = admitted(unit.path)
        facelatch("unit", "pair", stick.path, "--code", unit.code, "--state", unit.path)
        if facelatch("unit", "sync", stick.path, "--state", unit.path) and unit in stick.units:
            unit.knows |= stick.knows
        earlier = {w for w in self.in_force if w.made_s < stick.written_s}
        let_back = (admitted(unit.path) - before) & self.kept_out(unit.door, earlier)
        assert not let_back, f"Rule 8: a stick that was written since let {let_back} back in"

    @rule(skip=st.sampled_from([None, *DOORS]), no_models=st.booleans(), read=st.booleans())
    def trip(self, skip, no_models, read):
        self.write(0, new=True)
        stick = self.sticks[-1]
        if no_models:
            shutil.rmtree(next(stick.path.glob("*/*/models")))
        for unit in (unit for unit in self.units if unit.door != skip):
            self.sync_unit(unit, stick)
            if unit in self.site.units:
                still_in = admitted(unit.path) & self.kept_out(unit.door, self.site.knows)
                assert not still_in, f"Rule 9: the newest stick left {still_in} in"
        if read:
            self.at_the_site("stick", "read", stick.path)

    @rule(number=any_one, what=st.sampled_from(["new pack", "site back", "unit back"]))
    def change_models(self, number, what):
        if what == "unit back":
            facelatch("models", "rollback", "--state", self.units[number % len(self.units)].path)
        elif what == "site back":
            self.at_the_site("models", "rollback")
        else:
            (folder := self.new_path()).mkdir()
            (folder / "model").write_text(name := f"pack{self.made}")
            (folder / "pack.json").write_bytes(msgspec.json.encode(scripted_pack(name).manifest))
            assert self.at_the_site("models", "use", folder)

    @invariant()
    def a_withdrawal_that_a_unit_has_had_holds(self):
        for unit in self.units:
            back_in = admitted(unit.path) & self.kept_out(unit.door, unit.knows)
            assert not back_in, f"Rule 8: {back_in} can get in again"

    @rule()
    def look_at_the_doors(self):
        for row in self.at_the_site("doors", "list"):
            door = row["door"]
            for unit in (unit for unit in self.site.units if unit.door == door and unit.code):
                if row["up_to_date"]:
                    could = self.admitted_by_any_stick(unit) & self.kept_out(door, self.in_force)
                    assert not could, f"Rule 10: {door} is up to date, and {could} could get in"
                elif not self.restored:
                    could = self.admitted_by_any_stick(unit) & self.kept_out(door, self.in_force)
                    unnamed = {name for name in could if name not in json.dumps(row)}
                    assert not unnamed, f"Rule 10: {unnamed} could get in at {door}, unnamed"

    def admitted_by_any_stick(self, unit):
        names = admitted(unit.path)
        for stick in self.sticks[-4:]:
            state, copy = self.new_path(), shutil.copytree(stick.path, self.new_path())
            if unit.path.exists():
                shutil.copytree(unit.path, state)
            facelatch("unit", "pair", copy, "--code", unit.code, "--state", state)
            facelatch("unit", "sync", copy, "--state", state)
            names |= admitted(state)
        return names

    @precondition(lambda self: not RELEASED)
    @rule()
    def there_is_always_a_way_on(self):
        self.trip(None, no_models=False, read=True)
        if self.restored:
            self.trip(None, no_models=False, read=True)
            self.stop_waiting()
            for door in DOORS:
                self.new_code(door, same_board=False)
            self.trip(None, no_models=False, read=True)
        for unit in self.at_door.values():
            assert set(PEOPLE[:2]) - self.ever_withdrawn <= admitted(unit.path)


def run(examples, shrink=True):
    phases = [Phase.generate, *[Phase.shrink] * shrink]
    how = settings(
        max_examples=examples,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        phases=phases,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    with scripted_models():
        run_state_machine_as_test(SiteMachine, settings=how)


if __name__ == "__main__":
    run(int(sys.argv[1]), shrink=False)
