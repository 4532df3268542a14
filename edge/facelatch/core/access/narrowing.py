"""Compares two sets of rules, and finds what both allow.

A site uses this to say who could still get in at a door that has old rules. A door uses it to take
a withdrawal from a site that it cannot trust to give anything.
"""

from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

from facelatch.core.access.needs import asks_at_least, meeting_both
from facelatch.core.access.rules import DAY_MIN, Rules, Span

T = TypeVar("T")
Hours = tuple[Span, ...] | None


def is_within(rules: Rules, limit: Rules) -> bool:
    """Whether `limit` lets someone in whenever `rules` does. In doubt, it is False."""
    if rules == limit or rules.suspended or rules.hours == () or not rules.needs:
        return True
    return (
        not limit.suspended
        and rules.action in (None, limit.action)
        and common_hours(rules.hours, limit.hours) == common_hours(rules.hours, rules.hours)
        and _proofs_are_within(rules, limit)
        and _starts_no_sooner(rules, limit)
        and _ends_no_later(rules, limit)
    )


def in_common(one: Rules, other: Rules) -> Rules:
    """Rules that let someone in only when both of these would."""
    end_at = _of_those_set(min, one.end_at, other.end_at)
    hours = common_hours(one.hours, other.hours)
    for rules in one, other:
        # With no hours, a last day ends at midnight. The other's night shift must not extend it.
        if rules.end and rules.hours is None and _runs_past_midnight(hours):
            end_at = _of_those_set(min, end_at, _end_of(rules.end))
    return Rules(
        hours,
        _of_those_set(max, one.start, other.start),
        _of_those_set(min, one.end, other.end),
        _of_those_set(max, one.start_at, other.start_at),
        end_at,
        one.suspended or other.suspended,
        one.long_unlock and other.long_unlock,
        one.action if one.action == other.action else None,
        meeting_both(one.needs, other.needs),
        one.cards & other.cards,
        one.pin if one.pin == other.pin else None,
        one.duress_pin if one.duress_pin == other.duress_pin else None,
        one.once or other.once,
        one.in_lockdown and other.in_lockdown,
        one.twins or other.twins,
    )


def common_hours(one: Hours, other: Hours, *, across_midnight: bool = False) -> Hours:
    """Holidays go by the day on which a span starts, so only spans of one day are compared.

    `across_midnight` also keeps the hours that a night shift shares with the other's next morning.
    Those then go by the night shift's day alone.
    """
    if one is None or other is None:
        spans = other if one is None else one
        return spans and _joined(spans)
    pairs = [(a, b) for a in one for b in other]
    if across_midnight:
        pairs += [
            (night, Span((day.weekday - 1) % 7, day.start_min + DAY_MIN, day.length_min))
            for a, b in pairs
            for night, day in ((a, b), (b, a))
        ]
    return _joined(
        Span(a.weekday, start, length)
        for a, b in pairs
        if a.weekday == b.weekday
        for start in [max(a.start_min, b.start_min)]
        if (length := min(_end_min(a), _end_min(b)) - start) > 0
    )


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """One way of writing the same hours: in order, with touching spans made one."""
    joined: list[Span] = []
    for span in sorted(
        set(spans), key=lambda span: (span.weekday, span.start_min, span.length_min)
    ):
        last = joined[-1] if joined else None
        if last and last.weekday == span.weekday and span.start_min <= _end_min(last):
            length = max(_end_min(last), _end_min(span)) - last.start_min
            if length <= DAY_MIN:
                joined[-1] = Span(last.weekday, last.start_min, length)
                continue
        joined.append(span)
    return tuple(joined)


def _proofs_are_within(rules: Rules, limit: Rules) -> bool:
    return (
        asks_at_least(rules.needs, limit.needs)
        and rules.cards <= limit.cards
        and {rules.pin, rules.duress_pin} <= {None, limit.pin, limit.duress_pin}
        and rules.once >= limit.once
        and rules.in_lockdown <= limit.in_lockdown
    )


def _starts_no_sooner(rules: Rules, limit: Rules) -> bool:
    first_day = datetime.combine(rules.start, time.min) if rules.start else None
    first = _of_those_set(max, rules.start_at, first_day) or datetime.min
    if limit.start_at and first < limit.start_at:
        return False
    if limit.start is None or (rules.start and rules.start >= limit.start):
        return True
    # An exact start can fall in a night shift that belongs to the day before.
    return (first.date() - limit.start).days >= _runs_past_midnight(limit.hours)


def _ends_no_later(rules: Rules, limit: Rules) -> bool:
    overhang = _runs_past_midnight(rules.hours)
    last_day = _end_of(rules.end, extra_days=overhang) if rules.end else None
    last = _of_those_set(min, rules.end_at, last_day) or datetime.max
    if limit.end_at and last > limit.end_at:
        return False
    if limit.end is None or last <= _end_of(limit.end):
        return True
    return limit.hours is not None and rules.end is not None and rules.end <= limit.end


def _end_of(day: date, extra_days: int = 0) -> datetime:
    days = 1 + extra_days
    if (date.max - day).days < days:  # personnel systems write "no end" as 9999-12-31
        return datetime.max
    return datetime.combine(day + timedelta(days), time.min)


def _end_min(span: Span) -> int:
    return span.start_min + span.length_min


def _runs_past_midnight(hours: Hours) -> bool:
    return any(_end_min(span) > DAY_MIN for span in hours or ())


def _of_those_set(choose: Callable[..., Any], *values: T | None) -> T | None:
    chosen: T | None = choose((value for value in values if value is not None), default=None)
    return chosen
