"""What a site and a unit say to each other, whatever carries it. docs/formats.md tells the story.

A unit says which format it understands, and is written that one. A reader passes over fields that
it does not know, so a field that could keep someone out belongs in `Member.rules`, or needs a new
format.
"""

from datetime import date
from typing import Literal

from msgspec import Struct

from facelatch.store.audit import Erasure, LogPage, Mark
from facelatch.store.pack import Strict

FORMAT = 2
# A unit that has lost its `RollbackGuard` makes up an update id that starts with this.
BLANK = "blank "


class Invitation(Strict, frozen=True):
    """Tells the holder of a pairing code which site to trust."""

    format: Literal[1]
    door_name: str
    site_verify_key: bytes
    site_public_key: bytes


class Member(Struct, frozen=True):
    id: str
    """Never reused: someone who is removed and enrolled again gets another."""
    name: str
    rules: bytes
    """See `encode_rules`."""
    templates: dict[str, bytes]
    """Little-endian 32-bit floats, by embedder tag, so that going back a pack loses nobody."""


class LinkRules(Struct, frozen=True, omit_defaults=True):
    """What an administrator has allowed a door to do over the link."""

    commands: bool = False
    """It obeys the site's commands, and Home Assistant's if that has a code."""
    code_hash: str | None = None
    names: bool = False
    """It says who each visitor was."""

    def in_common(self, other: "LinkRules") -> "LinkRules":
        code_hash = self.code_hash if self.code_hash == other.code_hash else None
        return LinkRules(self.commands and other.commands, code_hash, self.names and other.names)


class Terms(Struct, frozen=True):
    """The part of a plan that decides who gets in, with no names or templates."""

    timezone: str = "UTC"
    holidays: tuple[date, ...] = ()
    threshold_rise: float = 0.0
    rules: dict[str, bytes] = {}
    """By person id."""
    open_periods: str | None = None
    link: LinkRules = LinkRules()


class Plan(Struct, frozen=True):
    """All that a site wants of one unit, but for the pack."""

    door_name: str
    timezone: str
    holidays: tuple[date, ...] = ()
    threshold_rise: float = 0.0
    """How far the site has raised the threshold: 0 is the pack's own, and 1 a perfect score."""
    members: tuple[Member, ...] = ()
    erased: tuple[Erasure, ...] = ()
    keep_log_days: int | None = None
    retired: bool = False
    """The unit has been replaced, or its door removed. It has no members."""
    open_periods: str | None = None
    """As `format_hours` writes them. Empty is never, and None leaves them to the unit's config."""
    pin_salt: bytes = bytes(16)
    takes_faces: bool = True
    link: LinkRules = LinkRules()

    @property
    def terms(self) -> Terms:
        rules = {member.id: member.rules for member in self.members}
        return Terms(
            self.timezone, self.holidays, self.threshold_rise, rules, self.open_periods, self.link
        )


class Update(Struct, frozen=True):
    format: Literal[1, 2]
    unit_id: str
    id: str
    counter: int
    follows: frozenset[str]
    """The earlier updates that the site knew of. A unit that has had any other takes only the
    withdrawals from this one."""
    only_withdrawals: bool
    """The site has been restored, and does not yet know what changed after its backup."""
    plan: Plan
    digest: str
    """The site's own fingerprint of the plan. It comes back in the receipt."""
    excluded: frozenset[str]
    """The site's people who are not in the plan, to tell them from those it has never heard of."""
    removed: frozenset[str]
    pack: bytes
    """The manifest, as JSON. It is read apart, so that a bad one cannot hold up the plan."""
    log_marks: tuple[Mark, ...]
    """The last entry that the site has from this unit, and then from each of its others."""
    site_copy: bytes
    """The site's records, sealed for the site alone. A restored site gets them back."""
    reported_pack_id: str | None = None
    """The pack that the site knows the unit to have. A flashed one is replaced only knowingly."""


class SyncStatus(Struct, frozen=True):
    """What a unit last applied, which the site compares with what it sent."""

    counter: int
    generation: int
    """Rises with every change on the unit, so that an old receipt is known as one."""
    applied: frozenset[str]
    """The last update that it took whole, and any later one whose withdrawals it took."""
    digest: str
    """Of the plan that it holds. It is empty if that is no plan that a site wrote."""
    terms: Terms | None
    """What it really holds. Format 1 does not say."""
    pack_id: str | None
    pack_trouble: str | None
    site_key_id: str | None
    flashed_over: str | None = None
    """If a technician flashed its pack, the id of the site's pack at that time."""


class Receipt(Struct, frozen=True):
    format: Literal[1, 2]
    understands: int
    """The newest format of update that the unit can obey."""
    answers: str
    """The id of the update that was offered, whether or not it was taken."""
    status: SyncStatus
    removed: frozenset[str]
    former_unit_ids: frozenset[str]
    """What this unit was known as, before it was reset and paired again."""
    site_copies: dict[str, bytes]
    """From each update that the offered one did not follow. An empty one could not be found."""
    log: LogPage
    member_ids: frozenset[str] = frozenset()
    """Format 1 gives these in place of `SyncStatus.terms`."""
