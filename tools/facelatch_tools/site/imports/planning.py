"""Makes an import's plan, by taking its steps in a transaction that is then undone.

So the plan has passed every check that a change by hand must pass, and it changes nothing.
"""

import hashlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.terminal import progress
from facelatch_tools.site.imports.answers import Given, Interview, Topic
from facelatch_tools.site.imports.applying import require_state, state_of
from facelatch_tools.site.imports.columns import OWN_ID
from facelatch_tools.site.imports.faces import Found, PhotoCache, PhotoJudge
from facelatch_tools.site.imports.matching import Entry, entries_of
from facelatch_tools.site.imports.photo_files import PhotoFile
from facelatch_tools.site.imports.photo_owners import files_by_row, rows_from_folders
from facelatch_tools.site.imports.plan import (
    AddPerson,
    ChangePerson,
    ChangeSettings,
    Enrol,
    Line,
    Plan,
    RemovePerson,
    Status,
)
from facelatch_tools.site.imports.reading import read_tables
from facelatch_tools.site.imports.rehearsal import Rehearsal
from facelatch_tools.site.imports.rows import Sheet, read_rows
from facelatch_tools.site.imports.three_way import Comparison, said_after
from facelatch_tools.site.imports.values import ValueReader
from facelatch_tools.site.people.fields import Changes
from facelatch_tools.site.records import (
    FormerPerson,
    Listing,
    Person,
    SheetMemory,
    clean_name,
    has_ended,
)
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import listed

_MAX_SHEETS_REMEMBERED = 1000
_MISSING = {
    "suspend": "Suspend them",
    "remove": "Remove them, and erase their faces",
    "keep": "Let them keep their access",
}


@dataclass
class Source:
    """What is to be imported."""

    sheet: tuple[str, bytes] | None
    """Its name and its content. With none, each folder of photos is a person."""
    list_photos: Callable[[Interview], list[PhotoFile]] = lambda _: []
    only_details: bool = False
    """The sheet has some details of some people, and is not a list of everyone."""
    cache: PhotoCache = field(default_factory=dict)


def make_plan(site: Site, source: Source, given: Given) -> Plan:
    return _Planner(site, source, given).plan()


class _Planner:
    def __init__(self, site: Site, source: Source, given: Given) -> None:
        self._site, self._source, self._state = site, source, state_of(site)
        self._interview = Interview(given, site.settings.import_answers)
        self._judge = PhotoJudge(site, self._interview, source.cache)
        self._trial = Rehearsal(site, self._interview)
        self._lists_everyone = bool(source.sheet) and not source.only_details
        self._sheet, self._kind, self._digest = Sheet(), "", ""
        self._faces: dict[int, Found] = {}
        """By the place of the entry that they belong to."""

    def plan(self) -> Plan:
        entries, trial = self._read(), self._trial
        with self._site.rehearsal():
            require_state(self._site, self._state)
            self._rehearse(entries)
            lines, warnings = trial.lines(), trial.warnings()
        return Plan(
            lines,
            tuple(self._judge.verdicts.values()),
            tuple(self._interview.questions.values()),
            (*self._sheet.problems, *trial.problems),
            warnings,
            tuple(trial.steps),
            self._state,
        )

    def _read(self) -> list[Entry]:
        site, source, interview = self._site, self._source, self._interview
        files = source.list_photos(interview)
        if source.sheet:
            self._sheet = sheet = read_rows(read_tables(*source.sheet, interview), interview)
            rows = [] if interview.is_open(Topic.ENCODING) else sheet.rows
            problems = len(sheet.problems)
            entries = entries_of(site, rows, interview, sheet.problems)
            sheet.has_unread_people |= len(sheet.problems) > problems
            files_of = files_by_row(entries, files, self._judge.note)
        else:
            folders = rows_from_folders(site, files, self._judge.note)
            rows = [row for row, _ in folders]
            entries = entries_of(site, rows, interview, self._sheet.problems)
            theirs = {row.where: files for row, files in folders}
            files_of = {place: theirs[entry.row.where] for place, entry in enumerate(entries)}
        meanings = sorted({meaning for row in rows for meaning in row.cells})
        self._kind = _short_hash([source.only_details, meanings])
        self._digest = _short_hash(sorted(sorted(row.cells.items()) for row in rows))
        reader = ValueReader(site, empty_cells_count=self._lists_everyone)
        # Someone who was suspended for being missing is asked about when they are listed again.
        returning = {
            person.id
            for person in (site.people.all() if self._lists_everyone else ())
            if person.suspended and person.sheets.listing is Listing.MISSING
        }
        for entry in progress(entries, "Reading the rows"):
            entry.values = reader.read(entry.row, self._sheet.problems)
            if entry.known and entry.known.id in returning:
                entry.values.by_field.setdefault("suspended", False)
            if isinstance(entry.known, FormerPerson):
                self._ask_if_rehired(entry, entry.known)
        for place in progress(sorted(files_of), "Looking at the photos"):
            known = (entry := entries[place]).known
            if entry.is_skipped or isinstance(known, FormerPerson):
                for file in files_of[place]:
                    why = f"{entry.name} was {'left out' if entry.is_skipped else 'removed'}"
                    self._judge.note(file.path, entry.name, why)
            else:
                self._faces[place] = self._judge.read(entry.name, known, files_of[place])
        return entries

    def _ask_if_rehired(self, entry: Entry, former: FormerPerson) -> None:
        """A row that has stayed in the sheet since their removal needs no answer."""
        if self._source.only_details or self._trial.is_recovering:
            return
        is_old_news = entry.is_certain and (former.is_listed or not self._source.sheet)
        is_old_news |= bool(entry.row.own_id) or _keeps_them_out(entry)
        if entry.is_certain:
            text = f"{entry.name} was removed, and is in this import. Add them again?"
        else:
            text = (
                f"{entry.name} has the name or the number of {former.name or 'someone erased'}, "
                "who was removed. Add them as a new person?"
            )
        choices = {"no": "No, keep them out", "yes": "Yes, add them"}
        default = "no" if is_old_news else None
        if self._interview.ask(Topic.REHIRE, entry.who, text, choices, default=default) == "yes":
            entry.values.by_field["name"], entry.known = entry.name, None

    def _rehearse(self, entries: list[Entry]) -> None:
        trial = self._trial
        active = [e for e in entries if not (e.is_skipped or isinstance(e.known, FormerPerson))]
        for entry in active:
            trial.find_groups(entry, may_add=not self._source.only_details)
        names = self._site.names()
        comparisons = {
            e.known.id: Comparison(
                e.known, e.values, self._kind, names, self._interview, e.who, _exported_at(e)
            )
            for e in active
            if isinstance(e.known, Person) and self._source.sheet
        }
        missing = self._missing(entries)
        if self._is_old_and_skipped(entries, comparisons, missing):
            trial.start_again("The sheet is an old one, so nothing is taken from it.")
            return
        for comparison in comparisons.values():
            comparison.compare()
        trial.cards_being_revoked = {
            card for each in comparisons.values() for card in each.changes.get("revoke_cards", ())
        }
        self._settle_missing(missing)
        # Those who are known go first, as they may give up a card or a number that a joiner gets.
        places = sorted(range(len(entries)), key=lambda place: entries[place].known is None)
        for place in progress(places, "Planning"):
            entry, faces = entries[place], self._faces.get(place, [])
            try:
                if entry.is_skipped or isinstance(entry.known, FormerPerson):
                    status: Status = "left out" if entry.is_skipped else "removed before"
                    trial.show(place, Line(status, entry.name, entry.row.number or None))
                elif entry.known:
                    self._update(place, entry, entry.known, comparisons.get(entry.known.id), faces)
                else:
                    self._add(place, entry, faces)
            except FacelatchError as error:
                trial.problems.append(f"{entry.row.where}: {error.text}")
        self._remember(entries)

    def _missing(self, entries: list[Entry]) -> list[Person]:
        if not self._lists_everyone or self._sheet.has_unread_people:
            return []
        listed_ids = {entry.known.id for entry in entries if entry.known}
        return [
            person
            for person in self._site.people.all()
            if person.sheets.listing is not Listing.NEVER and person.id not in listed_ids
        ]

    def _is_old_and_skipped(
        self, entries: list[Entry], comparisons: dict[str, Comparison], missing: list[Person]
    ) -> bool:
        text, imported_s = "", self._site.settings.imported_sheets.get(self._digest)
        if imported_s and not any(entry.row.own_id for entry in entries):
            joiners = (p for p in missing if p.added_s > imported_s)
            if any(each.differs_from_last_time() for each in comparisons.values()) or any(
                joiner.sheets.listing is Listing.LISTED for joiner in joiners
            ):
                text = (
                    f"This sheet is old: it was imported on {date.fromtimestamp(imported_s)}, and "
                    "a later one has superseded it."
                )
        elif stale := [
            e.name
            for e in entries
            if isinstance(e.known, Person)
            and _exported_at(e) not in (None, e.known.revision)
            and e.known.id in comparisons
            and comparisons[e.known.id].differs_from_last_time()
        ]:
            text = f"This sheet is old: it was exported before the last change to {listed(stale)}."
        choices = {"skip": "No, import nothing", "apply": "Yes, it is right again"}
        question = f"{text} Apply it all the same?"
        return bool(text) and self._interview.ask(Topic.OLD_SHEET, "", question, choices) != "apply"

    def _settle_missing(self, missing: list[Person]) -> None:
        """Nobody is asked about twice, but an answer that is given covers them all."""
        if not missing:
            return
        trial, admitted = self._trial, [p for p in missing if not p.is_kept_out]
        is_news = any(person.sheets.listing is Listing.LISTED for person in admitted)
        text = (
            f"Earlier sheets listed these people, and this one does not: "
            f"{listed([person.name for person in admitted or missing])}. What becomes of them?"
        )
        default = None if is_news else "keep"
        answer = self._interview.ask(Topic.MISSING, "", text, _MISSING, default=default)
        for person in missing:
            memory, changes = replace(person.sheets, listing=Listing.MISSING), Changes()
            if answer == "suspend" and (not person.suspended or trial.is_recovering):
                said = {kind: each | {"suspended": "true"} for kind, each in memory.said.items()}
                memory, changes = SheetMemory(said, Listing.MISSING), {"suspended": True}
            changes |= {"sheets": memory} if memory != person.sheets else {}
            trial.change(person, changes)
            if answer == "remove":
                trial.take(RemovePerson(person.id))
            trial.show_missing(person.id)

    def _update(
        self, place: int, entry: Entry, person: Person, compared: Comparison | None, faces: Found
    ) -> None:
        trial, kept = self._trial, list[str]()
        if compared:
            changes, is_exported = dict(compared.changes), _exported_at(entry) is not None
            if trial.is_recovering:  # these may have been lifted since the backup
                said = entry.values.by_field
                changes = {f: said[f] for f in ("suspended", "end") if said.get(f)} | changes
            if person.number is None and entry.row.number and "number" not in person.edits:
                changes["number"] = entry.values.by_field.get("number")
            kept = compared.kept + trial.settle_clashes(entry, person.id, changes)
            if not is_exported and (memory := self._memory(person, entry)) != person.sheets:
                changes["sheets"] = memory
            if compared.given_back & person.withdrawn_by_hand:
                changes["withdrawn_by_hand"] = person.withdrawn_by_hand - compared.given_back
            kept += trial.change(person, changes, by_hand=is_exported)
        if faces:
            self._enrol(entry, person.id, faces)
        trial.show_person(place, person.id, kept)

    def _add(self, place: int, entry: Entry, faces: Found) -> None:
        trial, name, id_ = self._trial, clean_name(entry.name), uuid.uuid4().hex
        if self._source.only_details:
            raise FacelatchError(f"Nobody is enrolled as {name}. Check the name.")
        why = "the site is recovering" if trial.is_recovering else ""
        if not (why or self._source.sheet or self._judge.judge(name, entry.who, None, faces)[0]):
            why = "no usable photo"
        if why:
            trial.show(place, Line("left out", name, entry.row.number or None, changes=why))
            return
        changes = {f: value for f, value in entry.values.by_field.items() if f != "name"}
        if cards := changes.pop("cards", None):
            changes["add_cards"] = cards
        changes.pop("revoke_cards", None)
        if entry.row.cells.keys() & {"groups", "department", "doors"}:
            changes.setdefault("doors", frozenset())  # an empty cell is not every door
        kept = trial.settle_clashes(entry, id_, changes)
        if self._source.sheet:
            changes["sheets"] = self._memory(Person(id_, name), entry)
        trial.take(AddPerson(id_, name, changes))
        if faces:
            self._enrol(entry, id_, faces)
        trial.show_person(place, id_, kept)

    def _enrol(self, entry: Entry, id_: str, faces: Found) -> None:
        person = self._site.people.one(id_)
        photos, answers, settled = self._judge.judge(entry.name, entry.who, person, faces)
        if photos:
            self._trial.take(Enrol(id_, photos, answers))
        if settled and not self._trial.is_recovering:
            changes = {"imported_photos": person.imported_photos | settled}
            self._trial.take(ChangePerson(id_, changes))

    def _memory(self, person: Person, entry: Entry) -> SheetMemory:
        listing = Listing.LISTED if self._lists_everyone else person.sheets.listing
        return SheetMemory(said_after(person, self._kind, entry.values), listing)

    def _remember(self, entries: list[Entry]) -> None:
        trial, settings = self._trial, self._site.settings
        if trial.is_recovering:
            return
        if self._lists_everyone:
            still_listed = {e.known.id for e in entries if e.known and not _keeps_them_out(e)}
            for former in self._site.people.all_former():
                if former.is_listed != (former.id in still_listed):
                    trial.take(replace(former, is_listed=not former.is_listed))
        changes = Changes()
        answers = settings.import_answers | self._interview.to_remember
        if answers != settings.import_answers:
            changes["import_answers"] = answers
        if self._source.sheet and (trial.steps or self._digest not in settings.imported_sheets):
            sheets = sorted(
                (settings.imported_sheets | {self._digest: time.time()}).items(),
                key=lambda each: each[1],
            )
            changes["imported_sheets"] = dict(sheets[-_MAX_SHEETS_REMEMBERED:])
        if changes:
            trial.take(ChangeSettings(changes))


def _exported_at(entry: Entry) -> str | None:
    """The person's revision when `people --csv` wrote their row, if it did."""
    id_, _, revision = entry.row.first(OWN_ID).partition(":")
    return revision if revision and entry.known and id_ == entry.known.id else None


def _keeps_them_out(entry: Entry) -> bool:
    values = entry.values.by_field
    return bool(values.get("suspended")) or has_ended(values.get("end"))


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
