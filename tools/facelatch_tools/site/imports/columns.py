"""What the titles of a sheet's columns mean. A title is known exactly, or it is not known."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

from facelatch_tools.site.names import words_of
from facelatch_tools.site.people.fields import FIELDS

IGNORE = "ignore"
OWN_ID = "facelatch_id"
NAMING = frozenset({"name", "surname", "number", OWN_ID})

# Those of BambooHR, Personio, Workday, HiBob, ADP, Active Directory, Entra ID, Google Workspace,
# Okta, Paxton Net2 and UniFi Access, and the usual ones of a home-made sheet.
_NOT_FIELDS = {
    "given_name": "first name, given names, forename, forenames, legal first name, vorname, prenom",
    "middle_name": "middle names, legal middle name",
    "surname": "last name, family name, legal last name, sn, nachname, familienname",
    "department": "dept, department name, home department, team, abteilung",
    "status": "employment status, employee status, worker status, job status, position status, "
    "user status, account status, lifecycle status, user type",
    "active": "is active, enabled, account enabled, active status, aktiv",
    "facility_code": "site code",
    "card_format": "",
    "photo": "photos, photo file, picture, image, foto",
    OWN_ID: "",
}
# None of these says whether, when or where someone may come in.
_HARMLESS = (
    "job title, title, position, business title, occupation, company, company name, "
    "manager, manager email, manager name, supervisor, supervisor id, reports to, reporting to, "
    "vorgesetzter, cost center, cost centre, kostenstelle, gender, sex, geschlecht, pronouns, "
    "salutation, anrede, initials, nickname, preferred name, birthday, birth date, date of birth, "
    "dob, geburtsdatum, nationality, marital status, language, preferred language, time zone, "
    "phone, phone number, telephone, telephone number, tel, telefon, mobile, mobile phone, "
    "mobile number, cell phone, work phone, home phone, office phone, business phones, extension, "
    "work ext, fax, home email, personal email, address, address line 1, address line 2, street, "
    "street address, home address, work address, city, town, country, postal code, postcode, zip, "
    "zip code, office, office location, physical delivery office name, usage location, "
    "pay rate, pay type, salary, weekly hours, wochenstunden, fte, "
    "user principal name, sam account name, username, user name, login, object id, object guid, "
    "object class, sid, distinguished name, canonical name, when created, when changed, "
    "created date time, last logon date, last sign in, password last set, org unit path, "
    "recovery email, recovery phone, authentication email, authentication phone number, "
    "authentication alternative phone number, alternate email address, age group, "
    "consent provided for minor, legal age group classification, license plate, car registration"
)
_TITLES = {name: f.titles for name, f in FIELDS.items()} | _NOT_FIELDS | {IGNORE: _HARMLESS}
_FIRST = "end", "status", "suspended", "active", "start"

MEANINGS = {
    meaning: "Ignore it" if meaning == IGNORE else meaning.replace("_", " ").capitalize()
    for meaning in (*_FIRST, *_TITLES)
}
"""All that a column may hold, with its label. Those that keep people out come first."""


def _title_key(title: str) -> str:
    """So that "End date (optional)", "end_date" and "EndDate" are one title."""
    return "".join(words_of(re.sub(r"\(.*\)|\[.*\]", "", title).replace("#", " no")))


_KNOWN = {
    _title_key(title): meaning
    for meaning, titles in _TITLES.items()
    for title in [meaning, *filter(None, titles.split(", "))]
    if title != IGNORE
}


@lru_cache(4096)
def known_meaning(title: str) -> str | None:
    return _KNOWN.get(_title_key(title[:200]))


def layout_of(titles: Iterable[str]) -> str:
    """The same for each month's export from one system, so that its answers are used again."""
    return hashlib.sha256(repr(sorted(map(_title_key, titles))).encode()).hexdigest()[:12]
