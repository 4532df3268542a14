"""One person's rules at one door, as they travel and are stored.

Everything that can keep someone out is in here, and is read strictly, a person at a time. So a door
that meets a rule it does not know keeps that one person out, and obeys the rest of the roster.
"""

from dataclasses import asdict
from datetime import date, datetime
from functools import lru_cache

import msgspec

from facelatch.core.access.needs import format_needs, parse_needs
from facelatch.core.access.rules import Rules
from facelatch.core.events import Expression
from facelatch.store.pack import Strict


class _Span(Strict, frozen=True):
    weekday: int
    start_min: int
    length_min: int


class _Rules(Strict, frozen=True, omit_defaults=True):
    hours: tuple[_Span, ...] | None = None
    start: date | None = None
    end: date | None = None
    start_at: datetime | None = None
    end_at: datetime | None = None
    suspended: bool = False
    long_unlock: bool = False
    action: Expression | None = None
    needs: str = "face"
    cards: frozenset[int] = frozenset()
    pin: bytes | None = None
    duress_pin: bytes | None = None
    once: bool = False
    in_lockdown: bool = False
    twins: str | None = None


@lru_cache(1024)
def encode_rules(rules: Rules) -> bytes:
    """A field of `Rules` that has no place here is an error, and is never dropped."""
    fields = asdict(rules) | {"needs": format_needs(rules.needs)}
    return msgspec.msgpack.encode(msgspec.convert(fields, _Rules), order="deterministic")


@lru_cache(1024)
def decode_rules(encoded: bytes) -> Rules | None:
    """None if they hold anything that this version does not know."""
    try:
        found = msgspec.msgpack.decode(encoded, type=_Rules)
        needs = parse_needs(found.needs) if found.needs else frozenset()
    except (msgspec.DecodeError, ValueError):
        return None
    fields = msgspec.structs.asdict(found) | {"needs": needs}
    return msgspec.convert(fields, Rules, from_attributes=True)
