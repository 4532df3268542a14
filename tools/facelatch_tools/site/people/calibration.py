"""How well a site's own people are told apart, and raising its threshold."""

from dataclasses import dataclass

import numpy as np

from facelatch.errors import Cure, FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Pack
from facelatch.terminal import progress
from facelatch.vision.embedder import unit
from facelatch.vision.matcher import thresholds_for
from facelatch.vision.selftest import self_test
from facelatch_tools.packs.fitness import require_fit_for_a_door
from facelatch_tools.site.people.portraits import Portraits
from facelatch_tools.site.records import Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import listed

BINS = np.linspace(-1, 1, 1001)
_HIGHEST = 0.5  # of the way from the pack's threshold to a perfect score


@dataclass(frozen=True, eq=False)
class Calibration:
    threshold: float
    """The one in force."""
    own: dict[str, list[float]]
    """Each photo's score against the rest of that person's, for those who have two or more."""
    between: Array
    """How many scores of a photo against another person fall in each of `BINS`."""
    look_alikes: dict[tuple[str, str], float]
    """Pairs that come near the threshold, with their best score, best first."""

    @property
    def mix_ups(self) -> list[tuple[str, str]]:
        return [pair for pair, score in self.look_alikes.items() if score >= self.threshold]

    def sentence_on(self, pair: tuple[str, str]) -> str:
        score = self.look_alikes[pair]
        risk = " One could pass for the other." * (score >= self.threshold)
        return f"{' and '.join(pair)} look alike (score {score:.3g}).{risk}"


def with_photos(site: Site) -> list[Person]:
    return [person for person in site.people.all() if person.face.photos]


def require_two_faces(site: Site) -> None:
    if len(with_photos(site)) < 2:
        raise FacelatchError("There is nobody to compare with. Enrol two people or more.")


def calibration(site: Site, pack: Pack) -> Calibration:
    portraits, people = Portraits(pack), with_photos(site)
    photos = {
        site.people.label(person.id): np.array([*map(portraits.embed, site.people.crops(person))])
        for person in progress(people, "Embedding")
    }
    names, templates = list(photos), np.array([unit(each.sum(axis=0)) for each in photos.values()])
    close = thresholds_for(pack.contents.matching, 1).close
    between, pairs = np.zeros(len(BINS) - 1, int), dict[tuple[str, str], float]()
    for number, (name, embeddings) in enumerate(photos.items()):
        scores = templates @ embeddings.T
        scores[number] = -np.inf
        between += np.histogram(scores, len(between), (-1, 1))[0]
        best = scores.max(axis=1)
        for other in np.flatnonzero(best >= close):
            pair = min(name, names[other]), max(name, names[other])
            pairs[pair] = max(pairs.get(pair, -1), float(best[other]))
    own = {
        name: [float(one @ unit(embeddings.sum(axis=0) - one)) for one in embeddings]
        for name, embeddings in photos.items()
        if len(embeddings) > 1
    }
    ranked = dict(sorted(pairs.items(), key=lambda item: -item[1]))
    return Calibration(_in_force(site, pack), own, between, ranked)


def raise_threshold(site: Site, pack: Pack, found: Calibration, threshold: float) -> None:
    """It cannot be lowered again, so one that would lock a member out is refused."""
    usual = pack.contents.matching.threshold
    if not threshold <= (highest := usual + _HIGHEST * (1 - usual)):
        raise FacelatchError(f"Over {highest:.3g}, members would be locked out. Choose less.")
    if shut_out := [name for name, own in found.own.items() if max(own) < threshold]:
        raise FacelatchError(
            f"No photo of {', '.join(shut_out[:5])} reaches {threshold:g}, so they would be locked "
            "out. Choose less, or add photos of them."
        )
    with site.transaction():
        if threshold < (now := _in_force(site, pack)):
            raise FacelatchError(f"The threshold is {now:.3g}, and is never lowered. Choose more.")
        site.raise_threshold(pack, threshold)


def adopt_pack(
    site: Site, pack: Pack, *, lower_threshold: bool = False, lose_faces: bool = False
) -> None:
    """Make it the site's, if it works and lets in no more than the site's own does."""
    if not lose_faces:
        _require_every_face(site, pack)
    self_test(pack)
    require_fit_for_a_door(pack)
    require_no_new_mix_ups(site, pack)
    site.use_pack(pack, lower_threshold=lower_threshold)


def roll_back_pack(site: Site, *, lose_faces: bool = False) -> Pack:
    with site.transaction():
        pack = site.previous_pack()
        if not lose_faces:
            _require_every_face(site, pack)
        site.use_pack(pack)
    return pack


def _require_every_face(site: Site, pack: Pack) -> None:
    """Someone who was recovered from a door has a template, and no photos to make another from."""
    old, tag = site.settings.pack, pack.manifest.embedder_tag
    people = (p for p in site.people.all() if not p.face.photos and tag not in p.face.templates)
    if old and (lost := [p.id for p in people if old.embedder_tag in p.face.templates]):
        raise FacelatchError(
            f"The site has no photos of {listed(sorted(map(site.people.label, lost)))}, so that "
            "pack could not recognise them. Enrol photos first, or go on without their faces.",
            Cure("--lose-faces", "Go on without their faces"),
        )


def require_no_new_mix_ups(site: Site, pack: Pack) -> None:
    """A site's own people may look more alike to a new embedder than those of its trial did."""
    if len(with_photos(site)) < 2 or not (mix_ups := calibration(site, pack).mix_ups):
        return
    known = calibration(site, site.pack()).mix_ups
    if new := [pair for pair in mix_ups if pair not in known]:
        raise FacelatchError(
            f"{pack.manifest.id} takes {' for '.join(new[0])}, which the site's pack does not. "
            "Keep that one, or raise this one's threshold."
        )


def _in_force(site: Site, pack: Pack) -> float:
    people = sum(bool(person.face) for person in site.people.all())
    return thresholds_for(pack.contents.matching, people, site.threshold(pack)).threshold
