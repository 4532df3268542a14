"""Which detail each column of a sheet holds, by its title."""

import difflib
import re
from collections.abc import Iterable, Mapping

from facelatch_tools.site.names import words_of
from facelatch_tools.site.people.fields import FIELDS

IGNORE = "ignore"
OWN_ID = "facelatch_id"

_OWNERS = ("staff", "employee", "personnel", "payroll", "emp", "worker", "member", "person")
_TITLES = {
    "name": "person, full name, employee, employee name, staff name, display name",
    "given_name": "first name, given names, forename, forenames, vorname, prenom",
    "middle_name": "middle names",
    "surname": "last name, family name, nachname",
    "number": ", ".join(
        [f"{whose} {word}" for whose in _OWNERS for word in ("number", "no", "nr", "id")]
        + ["id", "id number", "personalnummer"]
    ),
    "department": "dept, department name, team, abteilung",
    "status": "active, enabled, employment status, employee status",
    "card": "cards, card number, card no, card id, fob, fob number",
    "groups": "group, access group, access groups",
    "doors": "door",
    "hours": "access hours, access times, schedule",
    "start": "start date, starts, valid from, first day, hire date, date of hire, joining date",
    "end": "end date, ends, expiry, expiry date, expires, expiration date, valid until, valid to, "
    "last day, leaving date, termination date, contract end, contract end date",
    "photo": "photos, photo file, picture, image",
    OWN_ID: "",
}
MEANINGS = tuple(dict.fromkeys([*FIELDS, *_TITLES]))
"""All that a column may be matched to."""
NAMING = frozenset({"name", "surname", "number", OWN_ID})

_RESTRICTING = re.compile(
    r"\b(access|activ|allow|ban\b|banned|barred|block|clearance|consent|contract|deactiv|depart[eu]|"
    r"disab|door|end|exit|expir|former|from\b|hour|inactiv|last\b|leav|left|limit|lock|permi|"
    r"resign|restrict|retire|revo[ck]|schedul|shift|start|status|suspen|term|thru|till|to\b|until|"
    r"valid|zone)"
)
_RESTRICTING_VALUE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}$|\d{4}-\d\d-\d\d|\d:\d\d|\b(suspended|terminated|inactive|"
    r"leaver|left|resigned|expired|revoked|blocked|banned|dismissed|no access|until|only)\b",
    re.IGNORECASE,
)
_KEPT_OUT = re.compile(
    r"\b(leav|left|former|ex\b|old\b|past|inactiv|terminat|suspen|ban|block|remov|revo|archiv|"
    r"dismiss|resign|retire|expir|depart[eu]|alumni)"
)
_HARMLESS = re.compile(r"\b(birth\w*|born|dob|e ?mail|phone|mobile|tel|address|job|title)\b")


def title_key(title: str) -> str:
    """So that "End date", "end_date" and "EndDate" are one title."""
    return "".join(words_of(title.replace("#", " no")))


_KNOWN = {
    title_key(title): meaning
    for meaning in MEANINGS
    for title in [meaning, *filter(None, _TITLES.get(meaning, "").split(", "))]
}


def meaning_of(title: str, chosen: Mapping[str, str]) -> str | None:
    """`chosen` is what the administrator has said, by `title_key`."""
    return chosen.get(key := title_key(title)) or _KNOWN.get(key)


def might_list_leavers(tab: str) -> bool:
    return bool(_KEPT_OUT.search(" ".join(words_of(tab))))


def might_restrict(title: str, values: Iterable[str] = ()) -> bool:
    """Whether passing over an unknown column could let someone in who should be kept out."""
    words = " ".join(words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", title)))
    if _HARMLESS.search(words):
        return False
    near_miss = difflib.get_close_matches(title_key(title), _KNOWN, 1, cutoff=0.8)
    return bool(
        _RESTRICTING.search(words) or near_miss or any(map(_RESTRICTING_VALUE.search, values))
    )
