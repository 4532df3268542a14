"""Applies a sheet, and enrols the photos that go with it. A preview does the same, and undoes it.

The details go in together or not at all. Photos follow a person at a time, and one that cannot be
used is reported and skipped.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from facelatch.errors import FacelatchError
from facelatch.terminal import progress
from facelatch_tools.site.editor import RecoveringError
from facelatch_tools.site.imports.columns import OWN_ID
from facelatch_tools.site.imports.enrolling import Enroller
from facelatch_tools.site.imports.matching import Matcher, Someone
from facelatch_tools.site.imports.photo_files import Owners, PhotoFile, unwrapped
from facelatch_tools.site.imports.rows import Row, Sheet
from facelatch_tools.site.imports.updating import groups_for, update
from facelatch_tools.site.names import in_any_order
from facelatch_tools.site.people.enrolment import Answers
from facelatch_tools.site.people.fields import FIELDS, read_changes
from facelatch_tools.site.people.wording import differences
from facelatch_tools.site.records import FormerPerson, Person, clean_name, name_key
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import counted, listed

Status = Literal["new", "changed", "unchanged", "missing", "removed before"]

_IN_A_RECOVERY = "as the site is recovering. Import the sheet again when that has ended."
_ACTIVE = "active|current|employed|enabled|yes|y|true|1"
_NOT_ACTIVE = (
    "inactive|terminated|left|leaver|former|resigned|retired|dismissed|suspended|disabled|on leave|"
    "no|n|false|0"
)


@dataclass
class Line:
    """What becomes of one person."""

    status: Status
    name: str
    number: str | None
    person_id: str | None = None
    changes: str = ""
    new_photos: int = 0

    def __str__(self) -> str:
        photos = counted(self.new_photos, "new photo") if self.new_photos else ""
        what = "; ".join(filter(None, (self.changes, photos)))
        return f"{self.name}{f' ({self.number})' if self.number else ''}{f': {what}' * bool(what)}"


@dataclass
class Imported:
    lines: list[Line] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """While there is one, nothing is changed."""
    warnings: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = Counter(line.status for line in self.lines)
        return ", ".join(f"{count:,} {status}" for status, count in counts.items())


@dataclass
class _Entry:
    """All that the sheet says of one person, on any of its tabs."""

    rows: list[Row]
    cells: dict[str, str]
    known: Someone | None
    changes: dict[str, Any] = field(default_factory=dict)
    line: Line | None = None


class _UndoError(Exception):
    """Leaves a transaction without keeping it."""


class Import:
    def __init__(
        self,
        site: Site,
        sheet: Sheet,
        *,
        adds_people: bool = True,
        give_back: bool = False,
        answers: Answers | None = None,
        crops: dict[str, bytes] | None = None,
    ) -> None:
        """A value that a sheet has given someone before undoes no later withdrawal, unless
        `give_back` says so. `crops` keeps the work done on photos, from a preview to the import.
        """
        self._site, self._sheet, self._answers = site, sheet, answers
        self._adds_people, self._give_back = adds_people, give_back
        self._crops = {} if crops is None else crops
        self._done = Imported([], list(sheet.problems), list(sheet.warnings))

    def run(self, files: list[PhotoFile], *, dry_run: bool) -> Imported:
        site, done = self._site, self._done
        entries = self._entries()
        for entry in progress(entries, "Reading the rows"):
            self._read(entry)
        people: dict[str, Person] = {}
        try:
            with site.transaction():
                people = self._apply(entries)
                if dry_run or done.problems:
                    raise _UndoError
        except _UndoError:
            dry_run = True
        self._take_photos(entries, people, files, dry_run)
        return done

    def _entries(self) -> list[_Entry]:
        rows, entries = self._sheet.rows, dict[object, _Entry]()
        new_by_name: dict[str, list[_Entry]] = defaultdict(list)
        matcher = Matcher(self._site.people, (row.cells for row in rows))
        for row in rows:
            try:
                known, cells = matcher.match(row.cells), row.cells
                if not (known or cells["name"]):
                    raise FacelatchError("It has no name. Fill it in, or delete the row.")
                key = known.id if known else cells.get(OWN_ID) or cells.get("number")
                key = key or name_key(cells["name"])
                namesakes = [] if known else new_by_name[in_any_order(cells["name"])]
                if (entry := entries.get(key) or _on_another_tab(row, namesakes)) is None:
                    entries[key] = _Entry([row], dict(cells), known)
                    namesakes.append(entries[key])
                else:
                    _join(entry, row)
            except FacelatchError as error:
                self._done.problems.append(f"{row.where}: {error}")
        return list(entries.values())

    def _read(self, entry: _Entry) -> None:
        """Each cell by itself, so that every problem is listed. A PIN's hash takes a while."""
        if isinstance(entry.known, FormerPerson):
            return
        for meaning, text in entry.cells.items():
            try:
                if meaning == "status":
                    entry.changes["status"] = _is_suspended(entry.rows[0].where, text)
                elif text and meaning in FIELDS and meaning != "groups":
                    where = next(row.where for row in entry.rows if meaning in row.cells)
                    entry.changes |= read_changes(self._site, where, {meaning: text})
            except FacelatchError as error:
                self._done.problems.append(str(error))

    def _apply(self, entries: list[_Entry]) -> dict[str, Person]:
        site, done, people = self._site, self._done, {}
        before = site.people.all()
        # Rows that name a group go first, so that a row with none cannot be taken for one at a
        # site with no groups, and be given every door.
        for entry in sorted(entries, key=lambda entry: not _names_a_group(entry)):
            try:
                if person := self._apply_one(entry):
                    people[person.id] = person
            except FacelatchError as error:
                done.problems.append(f"{entry.rows[0].where}: {error}")
        done.lines += [entry.line for entry in entries if entry.line]
        in_sheet = {entry.known.id for entry in entries if entry.known}
        done.lines += [
            Line("missing", person.name, person.number, person.id)
            for person in before
            if self._adds_people and person.id not in in_sheet and not person.guest
        ]
        if doorless := [p.name for p in people.values() if p.has_no_doors]:
            done.warnings.append(f"These have no group and no doors: {listed(doorless)}.")
        used = {group for person in people.values() for group in person.groups}
        if empty := [g.name for g in site.groups.all() if g.id in used and not g.doors]:
            done.warnings.append(
                f"These groups have no doors yet, so they let nobody in: {listed(empty)}."
            )
        return people

    def _apply_one(self, entry: _Entry) -> Person | None:
        people, name, number = self._site.people, entry.cells["name"], entry.cells.get("number")
        old = entry.known and people.get(entry.known.id)
        if entry.known and not old:
            entry.line = Line("removed before", name or entry.known.name or "", number)
            return None
        if not old and not self._adds_people:
            raise FacelatchError(f"Nobody is enrolled as {name}. Check the name.")
        is_recovering = bool(self._site.editor.awaited_doors())
        if is_recovering and not old:
            self._done.warnings.append(f"{name} was not added, {_IN_A_RECOVERY}")
            return None
        person = old or people.add(clean_name(name), {})
        read = dict(entry.changes)
        try:
            if groups := groups_for(self._site, person, entry.cells, may_add=self._adds_people):
                read["groups"] = groups
        except RecoveringError:
            self._done.warnings.append(f"{person.name}, groups: left as it is, {_IN_A_RECOVERY}")
        new, held_back = update(self._site, person, read, entry.cells, give_back=self._give_back)
        why = (
            f", {_IN_A_RECOVERY}"
            if is_recovering
            else ". It would give back something that was withdrawn, so you must say if that is "
            "meant (`--give-back`)."
        )
        self._done.warnings += [f"{person.name}, {each}: left as it is{why}" for each in held_back]
        what = differences(person, new, self._site.names()) if old and new is not old else ""
        status: Status = "new" if not old else "changed" if what else "unchanged"
        entry.line = Line(status, new.name, new.number, new.id, what)
        return new

    def _take_photos(
        self,
        entries: list[_Entry],
        people: dict[str, Person],
        files: list[PhotoFile],
        dry_run: bool,
    ) -> None:
        owners, theirs = Owners(), dict[int, list[PhotoFile]]()
        for place, entry in enumerate(entries):
            cells, known = entry.cells, entry.known or FormerPerson("", None)
            name, number = cells["name"] or known.name, cells.get("number") or known.number
            owners.add(place, name or "", number, cells.get("photo"))
        for file in unwrapped(files, lambda label: bool(owners.called(label))):
            if len(found := owners.of(file)) == 1:
                theirs.setdefault(min(found), []).append(file)
            else:
                self._skip(
                    file,
                    "it could be several people's; name it by a staff number"
                    if found
                    else "no row has that name or number",
                )
        if not theirs:
            return
        enroller = Enroller(self._site, self._answers, self._crops, self._skip)
        for place in progress(sorted(theirs), "Looking at the photos"):
            line = entries[place].line
            if line and (person := people.get(line.person_id or "")):
                try:
                    line.new_photos = enroller.enrol(
                        person, theirs[place], dry_run, self._give_back
                    )
                except FacelatchError as error:
                    self._done.warnings.append(f"The photos of {line.name} were not used. {error}")
                if line.new_photos and line.status == "unchanged":
                    line.status = "changed"

    def _skip(self, file: PhotoFile, why: str) -> None:
        self._done.warnings.append(f"Skipped {file.path}: {why}.")


def _names_a_group(entry: _Entry) -> bool:
    return "department" in entry.cells or entry.cells.get("groups", "none").casefold() != "none"


def _on_another_tab(row: Row, namesakes: list[_Entry]) -> _Entry | None:
    """Someone new, whose number is on one tab and not on another."""
    found = [
        entry
        for entry in namesakes
        if entry.rows[0].tab != row.tab and not ("number" in row.cells and "number" in entry.cells)
    ]
    if len(found) > 1:
        raise FacelatchError(f"{row.cells['name']} could be several people. Give a number.")
    return found[0] if found else None


def _join(entry: _Entry, row: Row) -> None:
    first, cells = (
        entry.rows[0],
        {k: v for k, v in row.cells.items() if k not in ("name", "number")},
    )
    if any(row.tab == other.tab for other in entry.rows):
        raise FacelatchError(
            f"{row.cells['name']} is in the sheet twice, as {first.where.lower()} has them too. "
            "Keep one row, or give each a number."
        )
    if clashes := [key for key, text in cells.items() if entry.cells.get(key, text) != text]:
        raise FacelatchError(f"{first.where} gives them another {clashes[0]}. Make the two agree.")
    entry.rows.append(row)
    entry.cells = row.cells | entry.cells


def _is_suspended(where: str, text: str) -> bool:
    if not re.fullmatch(f"{_ACTIVE}|{_NOT_ACTIVE}", text, re.IGNORECASE):
        raise FacelatchError(f'{where}, status: "{text}" is unclear; write active or inactive.')
    return not re.fullmatch(_ACTIVE, text, re.IGNORECASE)
