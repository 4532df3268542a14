"""The terms that units hold or may yet be given, and whom those admit against the site's wishes."""

import hashlib
from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache

import msgspec

from facelatch.core.access.hours import stored_hours
from facelatch.core.access.narrowing import is_within
from facelatch.core.access.rules import Rules
from facelatch.store.messages import Terms
from facelatch.store.rules import decode_rules
from facelatch_tools.site.records import UnitRecord
from facelatch_tools.site.site import Site


def keep_terms(site: Site, terms: Terms) -> str:
    """Return their id. Doors and rosters that have the same terms share one record."""
    encoded = msgspec.msgpack.encode(terms, order="deterministic")
    site.vault.put("terms", id_ := hashlib.sha256(encoded).hexdigest(), encoded)
    return id_


def load_terms(site: Site, id_: str) -> Terms:
    return site.vault.by_id("terms", Terms).get(id_) or site.vault.load("terms", id_, Terms)


def possible_terms(site: Site, unit: UnitRecord) -> list[Terms]:
    """What it last reported, and what is on any stick that it would still accept."""
    return [load_terms(site, id_) for id_ in _terms_ids(unit)]


def drop_unused_terms(site: Site) -> None:
    used = {id_ for unit in site.doors.units() for id_ in _terms_ids(unit)}
    used |= {p.terms_id or "" for u in site.doors.units() if (p := u.last_plan_of_format_1)}
    for id_ in set(site.vault.ids("terms")) - used:
        site.vault.delete("terms", id_)


def admitted_beyond(held: Terms, wanted: Terms, among: set[str] | None = None) -> set[str]:
    """Whom `held` lets in at some time when `wanted` would not."""
    lacks_a_holiday = not set(wanted.holidays) <= set(held.holidays)
    other_zone = held.timezone != wanted.timezone
    # Rules that ran out before this day admit nobody now, in any time zone.
    long_ago = date.today() - timedelta(3)
    same_days = not (lacks_a_holiday or other_zone)
    if same_days and among is None and held.rules == wanted.rules:
        return set()
    return {
        id_
        for id_ in (held.rules.keys() if among is None else held.rules.keys() & among)
        if not (same_days and held.rules[id_] == wanted.rules.get(id_))
        and _admits_more(
            held.rules[id_], wanted.rules.get(id_), lacks_a_holiday, other_zone, long_ago
        )
    }


def stands_open_beyond(held: Terms, wanted: Terms) -> bool:
    if held.open_periods is None:  # the site cannot tell what the unit's own config has
        return False
    periods, limit = (Rules(stored_hours(terms.open_periods or "")) for terms in (held, wanted))
    same_days = set(wanted.holidays) <= set(held.holidays) and held.timezone == wanted.timezone
    return bool(periods.hours) and not (same_days and is_within(periods, limit))


def admits_anyone(terms: Terms) -> bool:
    return bool(terms.rules or terms.open_periods or terms.link.commands)


@lru_cache(2**16)
def _admits_more(
    held: bytes, wanted: bytes | None, lacks_a_holiday: bool, other_zone: bool, long_ago: date
) -> bool:
    rules, limit = decode_rules(held), decode_rules(wanted) if wanted else None
    if rules is None or is_within(rules, replace(rules, end=long_ago, end_at=None)):
        return False
    if limit is None or not is_within(rules, limit):
        return True
    return (lacks_a_holiday and limit.hours is not None) or (other_zone and limit.needs_a_clock)


def _terms_ids(unit: UnitRecord) -> set[str]:
    reported = unit.report.terms_id if unit.report else None
    return set(filter(None, (reported, *(sent.terms_id for sent in unit.sent))))
