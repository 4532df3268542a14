"""Finds who needs a new photo: those whom the doors barely recognise, and those with none."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from statistics import median

from facelatch.core.events import Denial, Grant, Reason
from facelatch.store.entries import event_in
from facelatch.store.pack import Manifest
from facelatch.store.unit_logs import DAY_S
from facelatch_tools.site.editor import SETTINGS
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.vault import LOG
from facelatch_tools.site.wording import listed

_RECENT_DAYS = 90
_MOST_ENTRIES = 30_000  # of the newest, so that a busy site's pages stay quick
_TRIES, _FEWEST_TRIES, _FEWEST_DAYS = 10, 5, 3
# A judgement, not a measurement: a score this near the threshold leaves no room for a bad day.
_LOW_LEAD = 0.05

_MOVE_TO_THE_DEFAULT = "Run `facelatch models build new-pack`, and then `models use new-pack`."
SINKING = "The doors have lately found them hard to recognise. Add a new photo."
UNCHECKED = (
    "The site has no photo of them, so the doors cannot check that the eyes which blink are "
    "theirs, and a moulded print of their face could get in. Add a photo."
)


def photo_needs(site: Site) -> dict[str, str]:
    """By person id, why they need a new photo."""

    def find() -> dict[str, str]:
        pack = site.settings.pack
        unchecked = (person.id for person in site.people.all() if _is_unchecked(person, pack))
        return dict.fromkeys(_sinking(site), SINKING) | dict.fromkeys(unchecked, UNCHECKED)

    with site.snapshot():
        return site.remembered("photo needs", site.vault.version_of(LOG, "person", SETTINGS), find)


def _is_unchecked(person: Person, pack: Manifest | None) -> bool:
    """Whether they have a face, but nothing from which to tell their eyes from someone else's."""
    if not (pack and pack.painted_tag) or person.face.photos:
        return False
    templates = person.face.templates
    return pack.embedder_tag in templates and pack.painted_tag not in templates


def pack_warning(site: Site) -> str | None:
    pack = site.settings.pack
    if pack is None or pack.contents.reference:
        return None
    return (
        "The site's pack has no reference, so the doors that run it do not check whose eyes blink. "
        "A moulded print can get in as anyone, and small children are told apart poorly."
    )


def face_warnings(site: Site) -> list[str]:
    """For a terminal: one line for each kind of need, with the names."""
    names: dict[str, list[str]] = defaultdict(list)
    for id_, why in photo_needs(site).items():
        names[why].append(site.people.label(id_))
    lines = [f"{listed(sorted(who))}: {why}" for why, who in names.items()]
    if warning := pack_warning(site):
        lines.append(f"{warning} {_MOVE_TO_THE_DEFAULT}")
    return lines


def _sinking(site: Site) -> Iterator[str]:
    for id_, tries in _latest_tries(site).items():
        days = {int(at_s // DAY_S) for at_s, _ in tries}
        enough = len(tries) >= _FEWEST_TRIES and len(days) >= _FEWEST_DAYS
        if enough and median(lead for _, lead in tries) < _LOW_LEAD:
            person = site.people.get(id_)
            if person and person.face:
                yield id_


def _latest_tries(site: Site) -> dict[str, list[tuple[float, float]]]:
    """When each person tried since their photos last changed, and their lead over the threshold.

    A refusal counts for whomever it came close to.
    """
    tries: dict[str, list[tuple[float, float]]] = defaultdict(list)
    done = set[str | None]()
    newest_first = site.log.between(time.time() - _RECENT_DAYS * DAY_S, backwards=True)
    for entry in islice(newest_first, _MOST_ENTRIES):
        if entry.event == "enrolled":
            done.add(entry.person_id)
        if entry.event not in (Grant.name, Denial.name) or entry.person_id in done:
            continue
        event, who = event_in(entry.event, entry.detail), entry.person_id
        if isinstance(event, Denial):
            who = event.nearest if event.reason is Reason.UNKNOWN else None
        if who and who not in done and isinstance(event, Grant | Denial):
            if event.score and event.threshold:
                tries[who].append((entry.unix_s, event.score - event.threshold))
            if len(tries[who]) == _TRIES:
                done.add(who)
    return tries
