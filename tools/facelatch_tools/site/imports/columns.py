"""Which detail each column of a sheet holds, by its title."""

import difflib
import re
from collections.abc import Iterable, Mapping

from facelatch_tools.site.names import words_of
from facelatch_tools.site.people.fields import FIELDS

IGNORE = "ignore"
OWN_ID = "facelatch_id"

_TITLES = {name: field.titles for name, field in FIELDS.items()} | {
    "given_name": "first name, given names, forename, forenames, vorname, prenom",
    "middle_name": "middle names",
    "surname": "last name, family name, nachname",
    "department": "dept, department name, team, abteilung",
    "status": "active, enabled, employment status, employee status",
    "photo": "photos, photo file, picture, image",
    OWN_ID: "",
}
MEANINGS = tuple(_TITLES)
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
    for title in [meaning, *filter(None, _TITLES[meaning].split(", "))]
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
