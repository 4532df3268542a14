"""The ways in which a field can limit access, and the comparisons that follow from them.

Every field of a rule, a plan, a person, a door, a group and the settings declares one `Limit`:

    suspended: Annotated[bool, RESTRICTS] = False

The functions at the end of this module loop over those declarations, and nothing else decides which
of two records is stricter. A field with no declaration is an error.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_type_hints

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Limit:
    within: Callable[[Any, Any], bool]
    """Whether the second value allows everything that the first allows. In doubt, False."""
    in_common: Callable[[Any, Any], Any]
    """A value that is within both."""


class JointLimit(Limit):
    """One limit that several fields make up together.

    Both functions take whole records, and `in_common` returns those fields' values by name.
    """


def unless_none(limit: Limit) -> Limit:
    """The same kind of limit, for a field in which None means no limit at all."""
    return Limit(
        lambda one, other: other is None or (one is not None and limit.within(one, other)),
        lambda one, other: (
            other if one is None else one if other is None else limit.in_common(one, other)
        ),
    )


def for_each_key(limit: Limit) -> Limit:
    """For a mapping in which a missing key allows nothing."""
    return Limit(
        lambda one, other: all(key in other and limit.within(one[key], other[key]) for key in one),
        lambda one, other: {k: limit.in_common(one[k], other[k]) for k in one if k in other},
    )


def _keep_the_first(one: R, _: R) -> R:
    return one


NO_LIMIT = Limit(lambda _, __: True, _keep_the_first)
"""The field has no bearing on who gets in."""
HISTORY = Limit(lambda _, __: True, lambda one, other: type(one)(dict.fromkeys([*one, *other])))
"""A collection that limits nothing, and from which nothing is ever dropped."""
RESTRICTS = Limit(operator.ge, max)
"""A flag that keeps someone out when it is on, or a number that is stricter when it is higher."""
PERMITS = Limit(operator.le, min)
"""A flag that lets someone in when it is on."""
ALLOWED_SET = Limit(operator.le, operator.and_)
"""Each item is a way in, such as a card or a door."""
BARRED_SET = Limit(
    lambda one, other: set(one) >= set(other), lambda one, other: type(one)(sorted({*one, *other}))
)
"""Each item keeps someone out, such as a holiday."""
SECRET = Limit(
    lambda one, other: one in (None, other), lambda one, other: one if one == other else None
)
"""One way in, such as a PIN. None is no way in, and two different values share nothing."""
MARK = Limit(lambda one, other: other is None or one is not None, lambda one, other: one or other)
"""A label that restricts whoever has it, whatever it says."""
SAME = Limit(operator.eq, _keep_the_first)
"""Any change may let someone in, and no value is the stricter, as with a time zone."""
MINIMUMS = Limit(
    lambda one, other: all(one.get(key, 0) >= least for key, least in other.items()),
    lambda one, other: {key: max(one.get(key, 0), other.get(key, 0)) for key in one | other},
)
"""A mapping of numbers, each of which is stricter when it is higher."""
RECORD = Limit(lambda one, other: is_within(one, other), lambda one, other: in_common(one, other))
"""A record whose own fields are declared."""


@cache
def limits_of(record_type: type) -> Mapping[str, Limit]:
    """By field name."""
    limits = {}
    for name, hint in get_type_hints(record_type, include_extras=True).items():
        if name.startswith("__"):  # msgspec's own
            continue
        declared = [each for each in getattr(hint, "__metadata__", ()) if isinstance(each, Limit)]
        if len(declared) != 1:
            raise TypeError(f"{record_type.__name__}.{name} must declare how it limits access")
        limits[name] = declared[0]
    return limits


def looser_fields(record: object, limit: object) -> set[str]:
    """The fields in which `record` allows something that `limit` does not."""
    looser = set[str]()
    for kind, names in _fields_by_limit(cast(type, type(record))):
        differing = [name for name in names if getattr(record, name) != getattr(limit, name)]
        if not isinstance(kind, JointLimit):
            looser.update(
                name
                for name in differing
                if not kind.within(getattr(record, name), getattr(limit, name))
            )
        elif differing and not kind.within(record, limit):
            looser.update(differing)
    return looser


def is_within(record: R, limit: R) -> bool:
    return not looser_fields(record, limit)


def in_common(one: R, other: R) -> R:
    """A record that allows only what both of these allow."""
    values: dict[str, object] = {}
    for kind, names in _fields_by_limit(cast(type, type(one))):
        if isinstance(kind, JointLimit):
            values |= kind.in_common(one, other)
        else:
            values |= {n: stricter(kind, getattr(one, n), getattr(other, n)) for n in names}
    return type(one)(**values)


def narrowed(record: R, by: R, fields: Collection[str] | None = None) -> R:
    """`record`, with the limits that `by` sets in these fields. None is all of its fields."""
    if fields is not None:
        names = limits_of(cast(type, type(record)))
        by = type(record)(**{n: getattr(by if n in fields else record, n) for n in names})
    return in_common(record, by)


def stricter(limit: Limit, one: R, other: R) -> R:
    return one if one == other else cast(R, limit.in_common(one, other))


@cache
def _fields_by_limit(record_type: type) -> list[tuple[Limit, list[str]]]:
    fields = defaultdict(list)
    for name, limit in limits_of(record_type).items():
        fields[limit].append(name)
    return list(fields.items())
