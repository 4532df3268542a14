"""What a site stores."""

import secrets
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime
from datetime import time as time_of_day
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from facelatch.core.events import Expression, Word
from facelatch.errors import FacelatchError
from facelatch.store.audit import Entry, Erasure, Mark
from facelatch.store.config import Broker
from facelatch.store.envelopes import Keys, PublicKeys
from facelatch.store.messages import LinkRules
from facelatch.store.pack import Manifest

MAX_NAME = 200
USUAL_NEEDS = "face, card"

Hours = str | None
"""As `format_hours` writes them, or a schedule's `reference`. None is all hours; empty, never."""


class StaleError(FacelatchError):
    """An edit was made from details that someone has changed since."""


class Edited(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A record that knows which edits each of its fields has had.

    Of two copies of a field, the later is the one whose edits include the other's. No clock is
    involved, so this holds across any number of backups and restores.
    """

    edits: dict[str, frozenset[str]] = {}

    @property
    def revision(self) -> str:
        """Changes with every edit, so that one made from a stale page can be refused."""
        edits = {edit for field in self.edits.values() for edit in field}
        return f"{sum(int(edit, 16) for edit in edits):x}"

    def require_revision(self, revision: str | None, name: str) -> None:
        if revision not in (None, self.revision):
            raise StaleError(
                f"{name} was changed elsewhere meanwhile, so nothing was saved. Look at the "
                "details again."
            )


E = TypeVar("E", bound=Edited)


def edited(record: E, changes: Mapping[str, Any]) -> E:
    """A field that is set to what it was counts as edited: the administrator meant that value."""
    edit = frozenset([secrets.token_hex(6)])
    edits = {field: record.edits.get(field, frozenset()) | edit for field in changes}
    return replace(record, edits=record.edits | edits, **changes)


class Settings(Edited, frozen=True):
    keys: tuple[Keys, ...]
    """Oldest first. All but the last are retired."""
    holidays: frozenset[date] = frozenset()
    pack: Manifest | None = None
    """None until the site first needs one, and takes the default."""
    previous_pack: Manifest | None = None
    threshold_rise: float = 0.0
    """Set by `calibrate`, as a share of the way to a perfect score, so that it suits any pack."""
    keep_log_days: int | None = None
    new_people_get_all_doors: bool = True
    backed_up_s: float | None = None
    broker: Broker | None = None

    @property
    def site_id(self) -> str:
        return self.keys[0].public.id

    @property
    def pin_salt(self) -> bytes:
        return self.keys[0].derive(b"facelatch pin")[:16]


class Moment(Struct, frozen=True):
    """A day, or a minute in one, on a door's wall clock."""

    day: date
    time: time_of_day | None = None

    def __str__(self) -> str:
        return f"{self.day} {self.time:%H:%M}" if self.time else str(self.day)

    @property
    def as_start(self) -> datetime:
        return datetime.combine(self.day, self.time or time_of_day.min)

    @property
    def as_end(self) -> datetime:
        return datetime.combine(self.day, self.time or time_of_day.max)


class Consent(Word):
    GIVEN = "given"
    REFUSED = "refused"
    NOT_RECORDED = "not recorded"


class Person(Edited, frozen=True):
    id: str
    name: str
    added_s: float = 0.0
    past_names: tuple[str, ...] = ()
    number: str | None = None
    photos: int = 0
    templates: dict[str, bytes] = {}
    """By embedder tag. A missing one is made again from the crops."""
    cards: frozenset[int] = frozenset()
    lost_cards: frozenset[int] = frozenset()
    pin: bytes | None = None
    duress_pin: bytes | None = None
    """Both are hashes. A guest's code is their `pin`."""
    groups: frozenset[str] = frozenset()
    doors: frozenset[str] | None = None
    """Those given to them by name, beside their groups'. None is every door, present or future."""
    hours: Hours = None
    """They limit every door, their groups' too."""
    needs: str | None = None
    """Proofs that they must give, beside those that a door asks for."""
    twins: str | None = None
    """A label that people whose faces cannot be told apart have in common."""
    guest: bool = False
    once: bool = False
    in_lockdown: bool = False
    start: Moment | None = None
    end: Moment | None = None
    suspended: bool = False
    long_unlock: bool = False
    action: Expression | None = None
    consent: Consent = Consent.NOT_RECORDED
    consent_note: str = ""
    from_sheets: frozenset[str] = frozenset()
    """Every value that a sheet has given them, so that an old sheet is known if it comes again."""


class FormerPerson(Struct, frozen=True):
    """What stays when someone is removed: enough for the log to name them, until that is erased."""

    id: str
    name: str | None
    added_s: float = 0.0
    past_names: tuple[str, ...] = ()
    number: str | None = None
    erasure: Erasure | None = None

    @classmethod
    def of(cls, person: Person) -> "FormerPerson":
        return cls(person.id, person.name, person.added_s, person.past_names, person.number)


class DoorRecord(Edited, frozen=True):
    id: str
    name: str
    timezone: str
    removed: bool = False
    needs: str = USUAL_NEEDS
    open_periods: Hours = None
    """Here None means that the site has never set them, and leaves them to the unit's config."""
    link: LinkRules = LinkRules()


class Group(Edited, frozen=True):
    id: str
    name: str
    doors: dict[str, Hours] = {}
    removed: bool = False


class Schedule(Edited, frozen=True):
    id: str
    name: str
    hours: str
    removed: bool = False

    @property
    def reference(self) -> str:
        return f"@{self.id}"


class Layout(Struct, frozen=True):
    """All that bears on a door's plan, but for the door and the people."""

    settings: Settings
    groups: dict[str, Group]
    schedules: dict[str, str]
    """Their hours, by `reference`."""
    erased: tuple[Erasure, ...]

    def hours(self, hours: Hours) -> str | None:
        """With any schedule looked up. One that is gone gives no hours."""
        return self.schedules.get(hours, "") if hours and hours.startswith("@") else hours


class Sent(Struct, frozen=True):
    """An update that a unit holds, or may yet be given."""

    ids: frozenset[str]
    """It has one in each format that it was written in."""
    counter: int
    digest: str
    terms_id: str | None
    """None if it carried only withdrawals."""


class Report(Struct, frozen=True):
    """What a unit's newest receipt said."""

    counter: int
    generation: int
    digest: str
    terms_id: str
    pack_id: str | None
    pack_trouble: str | None
    site_key_id: str | None = None
    last_log_number: int = 0
    waiting_alarm: Entry | None = None
    flashed_over: str | None = None
    answers: str = ""
    """The id of the update that it was last offered."""


UnitState = Literal["in use", "retired", "gone"]


class UnitRecord(Struct, frozen=True):
    """One pairing code, and the board that used it. A door has one in use at a time."""

    door_id: str
    pairing_keys: PublicKeys
    invitation: bytes
    unit_keys: PublicKeys | None = None
    """From its first receipt."""
    state: UnitState = "in use"
    """A retired unit is written an empty roster, until it confirms that or is given up as gone."""
    understands: int | None = None
    counter: int = 0
    sent: tuple[Sent, ...] = ()
    applied: frozenset[str] = frozenset()
    """The updates that it last reported, of those whose content the site knows."""
    report: Report | None = None
    last_plan_of_format_1: Sent | None = None
    """What the site wanted when it was upgraded. `ids` has the digest that it had then."""
    asked: frozenset[str] | None = None
    """Set while it may know of changes that the site does not: the updates written since then."""
    excused: bool = False
    """The administrator has chosen not to wait for its answer."""
    unreadable: frozenset[str] = frozenset()
    """Updates that it has had, which the site neither wrote nor can recover."""
    log_head: Mark = Mark()
    log_trouble: str | None = None
    alarms: tuple[Entry, ...] = ()
    """The latest of each kind, until an administrator marks them as seen."""
    clock_is_unset: bool = False
    heard_s: float | None = None
    state_folder: str | None = None
    """Its storage, if it is on the site's own machine."""

    @property
    def id(self) -> str:
        return self.pairing_keys.id

    @property
    def follows(self) -> frozenset[str]:
        return self.applied.union(*(sent.ids for sent in self.sent))

    @property
    def holds_up_recovery(self) -> bool:
        return self.asked is not None and not self.excused and self.state != "gone"


def clean_name(name: str) -> str:
    """macOS keeps a folder name's accents apart from their letters; a keyboard joins them."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    kinds = {unicodedata.category(c) for c in name}
    if len(name) > MAX_NAME or kinds <= {"Cf", "Zs"} or kinds & {"Cc", "Cs"}:
        raise FacelatchError(
            f"A name is 1 to {MAX_NAME} characters of UTF-8 text, with no control codes. Retype it."
        )
    return name


def name_key(name: str) -> str:
    """Case and spacing do not tell two names apart."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()
