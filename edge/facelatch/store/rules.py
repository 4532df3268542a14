"""One person's rules at one door, as they travel and are stored.

Everything that can keep someone out is in here, and is read strictly, a person at a time. So a door
that meets a rule it does not know keeps that one person out, and obeys the rest of the roster.
"""

import dataclasses
from functools import lru_cache
from typing import Any

import msgspec

from facelatch.core.access.needs import format_needs, parse_needs
from facelatch.core.access.rules import Rules
from facelatch.store.pack import Strict


class _Span(Strict, frozen=True):
    weekday: int
    start_min: int
    length_min: int


_ON_THE_WIRE: dict[str, tuple[Any, Any]] = {
    "hours": (tuple[_Span, ...] | None, None),
    "needs": (str, "face"),
}
"""The type and the default of each field that does not travel as it is in `Rules`."""
_WIRE_FIELDS: list[Any] = [
    (field.name, *_ON_THE_WIRE.get(field.name, (field.type, field.default)))
    for field in dataclasses.fields(Rules)
]
_Rules: Any = msgspec.defstruct("_Rules", _WIRE_FIELDS, bases=(Strict,), omit_defaults=True)


@lru_cache(1024)
def encode_rules(rules: Rules) -> bytes:
    fields = vars(rules) | {"needs": format_needs(rules.needs)}
    return msgspec.msgpack.encode(
        msgspec.convert(fields, _Rules, from_attributes=True), order="deterministic"
    )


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
