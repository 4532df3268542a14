"""What a site holds on one person: giving it all out, and erasing it."""

import json
import os
import zipfile
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from facelatch.core.access.cards import format_card
from facelatch.store.audit import Erasure
from facelatch_tools.site.log.searching import Row, Search, site_rows
from facelatch_tools.site.records import FormerPerson, Person, name_key
from facelatch_tools.site.site import Site
from facelatch_tools.site.upgrades.labels import Labels
from facelatch_tools.site.wording import person_row


@dataclass(frozen=True)
class Export:
    file: Path
    details: Row
    photos: int
    entries: list[Row]


def one_ever(site: Site, who: str) -> Person | FormerPerson:
    """Someone who is enrolled, or who was and is still named."""
    found = [person for person in site.people.find_ever(who) if person.name]
    site.people.require_one(who, found)
    return found[0]


def erase(site: Site, who: str) -> Person | FormerPerson:
    """Remove them, and forget their name. Each door does the same at its next sync.

    A salted hash of the name stays. It lets doors find the name in old entries, and keeps a
    repeated import from enrolling them again.
    """
    with site.vault.transaction():
        person = one_ever(site, who)
        erasure = Erasure.of(person.id, map(name_key, Labels(site.people).all_of(person)))
        site.people.store_former(FormerPerson(person.id, None, erasure=erasure))
        clear_changes_of(site, person.id)
        site.log.note("erased", person=person.id)
    return person


def clear_changes_of(site: Site, person_id: str) -> None:
    """The administrators' entries may quote a name, a number or a note."""
    site.log.rewrite(
        lambda e: replace(e, detail="") if e.person_id == person_id and e.number is None else e
    )


def export(site: Site, who: str, file: Path) -> Export:
    """Write a new zip file with their details, templates, photos and log."""
    with site.vault.snapshot():
        person, crops = one_ever(site, who), []
        details: dict[str, object] = {
            "person": person.name,
            "id": person.id,
            "number": person.number,
        }
        details |= {"past_names": person.past_names, "removed": not isinstance(person, Person)}
        if isinstance(person, Person):
            crops = site.people.crops(person)
            details |= person_row(person, site.names())
            details["lost_cards"] = [*map(format_card, sorted(person.lost_cards))]
            details["templates"] = {t: b64encode(v).decode() for t, v in person.templates.items()}
        entries = list(site_rows(site, Search(person=person.id)))
    private = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(private, "wb") as opened, zipfile.ZipFile(opened, "w") as archive:
        for name, content in ("details", details), ("log", entries):
            archive.writestr(f"{name}.json", json.dumps(content, indent=1, ensure_ascii=False))
        for number, crop in enumerate(crops, 1):
            archive.writestr(f"photo-{number}.jpg", crop)
    return Export(file, details, len(crops), entries)
