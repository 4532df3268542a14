"""What a unit's plan becomes when an update is applied."""

from msgspec.structs import replace

from facelatch.core.access.hours import format_hours, stored_hours
from facelatch.core.access.narrowing import common_hours, in_common
from facelatch.store.messages import LinkRules, Member, Plan, Update
from facelatch.store.rules import decode_rules, encode_rules
from facelatch.store.unit_records import InstalledState


def taken_whole(update: Update, old: InstalledState | None) -> Plan:
    """Templates for the unit's own packs are kept, in case the site has moved on from those."""
    had = {member.id: member.templates for member in old.plan.members} if old else {}
    tags = {pack.embedder_tag for pack in old.packs.manifests} if old else set()
    members = (
        replace(
            m, templates={t: v for t, v in had.get(m.id, {}).items() if t in tags} | m.templates
        )
        for m in update.plan.members
    )
    return replace(update.plan, members=tuple(members))


def withdrawals_only(update: Update, old: InstalledState | None) -> Plan:
    """Take from the update what keeps someone out, and nothing that lets anyone in.

    Someone whom its site has never heard of was enrolled after the backup, and stays as they are.
    """
    new = update.plan
    if old is None or new.retired:
        return replace(new, members=(), open_periods="", link=LinkRules())
    offered = {member.id: member for member in new.members}
    members = (
        _narrowed(member, offered.get(member.id, member))
        for member in old.plan.members
        if member.id not in update.excluded
    )
    return replace(
        old.plan,
        holidays=tuple(sorted({*old.plan.holidays, *new.holidays})),
        threshold_rise=max(old.plan.threshold_rise, new.threshold_rise),
        open_periods=_common_periods(old.plan.open_periods, new.open_periods),
        link=old.plan.link.in_common(new.link),
        members=tuple(filter(None, members)),
        erased=tuple(dict.fromkeys(old.plan.erased + new.erased)),
    )


def without(plan: Plan, people: frozenset[str]) -> Plan:
    return replace(plan, members=tuple(m for m in plan.members if m.id not in people))


def _common_periods(one: str | None, other: str | None) -> str | None:
    if one == other:
        return one
    return format_hours(common_hours(stored_hours(one or ""), stored_hours(other or "")) or ())


def _narrowed(member: Member, offered: Member) -> Member | None:
    member = member if offered.templates else replace(member, templates={})
    if member.rules == offered.rules:
        return member
    one, other = decode_rules(member.rules), decode_rules(offered.rules)
    return replace(member, rules=encode_rules(in_common(one, other))) if one and other else None
