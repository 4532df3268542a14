"""One person's rules at one door, as they travel and are stored.

Everything that can keep someone out is in here, and is read strictly, a person at a time. So a door
that meets a rule it does not know keeps that one person out, and obeys the rest of the roster.
"""

from dataclasses import asdict
from datetime import date, datetime
from functools import lru_cache

import msgspec

from facelatch.core.access import Rules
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


@lru_cache(1024)
def encode_rules(rules: Rules) -> bytes:
    """A field of `Rules` that has no place here is an error, and is never dropped."""
    return msgspec.msgpack.encode(msgspec.convert(asdict(rules), _Rules))


@lru_cache(1024)
def decode_rules(encoded: bytes) -> Rules | None:
    """None if they hold anything that this version does not know."""
    try:
        found = msgspec.msgpack.decode(encoded, type=_Rules)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    return msgspec.convert(found, Rules, from_attributes=True)
