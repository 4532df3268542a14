"""Open-set recognition: a few photos enrol each person, and every other photo is a probe."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facelatch.core.events import Reason
from facelatch.frame import Array, Picture
from facelatch.store.pack import Pack, Trial
from facelatch.store.roster import Roster
from facelatch.vision.embedder import unit
from facelatch.vision.matcher import Matcher, thresholds_for
from facelatch_tools.lab.bench.datasets import pictures_by_age, pictures_by_person
from facelatch_tools.lab.tables import Rate, Row
from facelatch_tools.site.people.portraits import PhotoError, Portraits

ENROLLED_PHOTOS = 3
_EVERY_PHOTO = 10**6
_AGE_BANDS = ((5, 8), (9, 12), (13, 17))
_ROSTER_SIZES = (10, 100, 1000, 10000)

Embeddings = dict[str, list[Array | None]]


def recognition(
    pack: Pack, known: Path, strangers: Path | None, photos: int = ENROLLED_PHOTOS
) -> Iterator[Row]:
    """Each person is also left out of the roster in turn, and then probes it as a stranger."""
    portraits = Portraits(pack)
    people = _embed(portraits, pictures_by_person(known))
    outsiders = _embed(portraits, pictures_by_person(strangers)) if strangers else {}
    yield _open_set(pack, people, outsiders, photos)
    if outsiders:
        yield from _growth(pack, people, outsiders, photos)


def children(pack: Pack, folder: Path) -> Iterator[Row]:
    """Each band of ages is a site of its own, where every photo of a child enrols them."""
    portraits = Portraits(pack)
    for youngest, oldest in _AGE_BANDS:
        people = _embed(portraits, pictures_by_age(folder, youngest, oldest))
        members, whole = (_open_set(pack, people, {}, n) for n in (2, _EVERY_PHOTO))
        yield {
            "ages": f"{youngest}-{oldest}",
            "children": len(people),
            "strangers_accepted": whole["strangers_accepted"],
            "at_the_packs_threshold": whole["at_the_packs_threshold"],
            "known_accepted_from_two_photos": members["known_accepted"],
        }


def by_group(pack: Pack, folder: Path, groups: dict[str, list[str]]) -> Iterator[Row]:
    """One site of everyone, with one photo enrolling each, and its results group by group."""
    people = _embed(Portraits(pack), pictures_by_person(folder))
    for group, names in groups.items():
        yield {"group": group, **_open_set(pack, people, {}, 1, only=names), "people": len(names)}


def _templates(people: Embeddings, photos: int) -> dict[str, Array]:
    return {
        name: unit(np.sum(found, axis=0))
        for name, embeddings in people.items()
        if (found := [e for e in embeddings[:photos] if e is not None])
    }


def _open_set(
    pack: Pack, people: Embeddings, outsiders: Embeddings, photos: int, only: Sequence[str] = ()
) -> Row:
    templates = _templates(people, photos)
    probing = {name: each for name, each in people.items() if not only or name in only}

    def matcher_without(absent: str | None) -> Matcher:
        names = [name for name in templates if name != absent]
        stacked = np.array([templates[name] for name in names])
        return Matcher(pack, Roster(pack.manifest.embedder_tag, names, stacked))

    everyone = matcher_without(None)
    answers = [
        (
            name,
            Reason.UNKNOWN
            if probe is None
            else everyone.thresholds.person(everyone.match([probe])[0]),
        )
        for name, embeddings in probing.items()
        for probe in embeddings[photos:]
    ]
    intrusions = [
        match
        for name, embeddings in (*probing.items(), *outsiders.items())
        if (found := [e for e in embeddings if e is not None])
        for match in matcher_without(name).match(found)
    ]
    return {
        "people": len(templates),
        "known_accepted": Rate.among(name == answer for name, answer in answers),
        "under_another_name": sum(a != name and not isinstance(a, Reason) for name, a in answers),
        # The margin could only refuse more, so it is left out.
        "strangers_accepted": Rate.among(m.score >= m.threshold for m in intrusions),
        "at_the_packs_threshold": sum(m.score >= everyone.thresholds.threshold for m in intrusions),
        "best_stranger": max((match.score for match in intrusions), default=None),
        "threshold": everyone.thresholds.threshold,
    }


def trial(pack: Pack, folders: Iterable[Path]) -> Trial:
    """Each person in each folder probes the rest of that folder as a stranger."""
    rows: list[Any] = [next(recognition(pack, folder, None)) for folder in folders]
    count = sum(row["strangers_accepted"].of for row in rows)
    best = max(row["best_stranger"] or -1 for row in rows)
    return Trial(pack.manifest.embedder_tag, count, math.ceil(best * 1e4) / 1e4)


def _growth(pack: Pack, people: Embeddings, outsiders: Embeddings, photos: int) -> Iterator[Row]:
    """Project false accepts to other rosters, from the tail of the strangers' scores.

    The tail is taken to be exponential. A Gaussian one would fall faster, so this errs high.
    """
    templates = _templates(people, photos)
    probes = np.array([e for each in outsiders.values() for e in each if e is not None])
    scores = (probes @ np.array(list(templates.values())).T).ravel()
    tail_share = 1e-3
    knee = float(np.quantile(scores, 1 - tail_share))
    decay = float((scores[scores > knee] - knee).mean())
    genuine = [
        -1 if probe is None else probe @ template
        for name, template in templates.items()
        for probe in people[name][photos:]
    ]
    for size in _ROSTER_SIZES:
        threshold = thresholds_for(pack.contents.matching, size).threshold
        each = tail_share * np.exp((knee - threshold) / decay)
        yield {
            "roster": size,
            "threshold": threshold,
            "projected_false_accepts": f"1 in {float(f'{1 / (size * each):.2g}'):,.0f}",
            "known_over_threshold": Rate.among(score >= threshold for score in genuine),
        }


def _embed(portraits: Portraits, pictures: Iterable[tuple[str, Picture]]) -> Embeddings:
    embeddings: Embeddings = defaultdict(list)
    for name, picture in pictures:
        try:
            embeddings[name].append(portraits.embed(portraits.crop_to_identify(picture)))
        except PhotoError:
            embeddings[name].append(None)
    return embeddings
