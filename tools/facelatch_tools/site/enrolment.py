"""Enrols people, and refuses what would let the wrong one in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from facelatch.devices.sources import is_recording, open_recording
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Pack
from facelatch.vision.embedder import unit
from facelatch.vision.matcher import thresholds_for
from facelatch_tools.site.photos import read_photo, visible_entries
from facelatch_tools.site.portraits import Portraits
from facelatch_tools.site.records import Person, clean_name
from facelatch_tools.site.site import Site

MAX_PHOTOS = 500
_MAX_NESTING = 8


@dataclass(frozen=True)
class Photo:
    source: str
    crop: bytes


def find_sources(paths: Iterable[Path], depth: int = 0) -> Iterator[Path]:
    """The photos and recordings among some paths, and in the folders among them."""
    for path in paths:
        if not path.is_dir() or is_recording(path):
            yield path
        elif depth == _MAX_NESTING:
            raise FacelatchError(f"{path} is over {_MAX_NESTING} folders deep. Move the photos up.")
        else:
            yield from find_sources(visible_entries(path), depth + 1)


def sources_for_one_person(paths: Iterable[Path]) -> list[Path]:
    """Counted before any is read, so that a whole photo library is refused at once."""
    sources = list(islice(find_sources(paths), MAX_PHOTOS + 1))
    require_few_enough(len(sources))
    return sources


def require_few_enough(photos: int) -> None:
    if photos > MAX_PHOTOS:
        raise FacelatchError(f"That is over {MAX_PHOTOS} photos of one person. A few will do.")


class UnsureError(FacelatchError):
    """Only someone who knows the people can decide. The message says what the doubt is."""


class OnePersonUnsureError(UnsureError):
    """The photos under one name may be of two people who look alike."""


class LookAlikeUnsureError(UnsureError):
    """The face may be an enrolled person's, or that of someone who looks like them."""

    def __init__(self, message: str, enrolled: str) -> None:
        super().__init__(message)
        self.enrolled = enrolled


@dataclass(frozen=True)
class Answers:
    """What the administrator has vouched for. Neither overrules a clear result."""

    one_person: bool = False
    look_alike: bool = False


def advice_on(person: Person) -> str | None:
    """The figures are from LFW (docs/recognition.md)."""
    if person.photos != 1:
        return None
    return (
        f"{person.name} has only one photo, so the door may refuse one try in five. Add two more, "
        "from other days."
    )


class Enrolment:
    def __init__(self, site: Site, pack: Pack) -> None:
        self._site, self._pack = site, pack
        self.portraits = Portraits(pack)

    def read(self, sources: Iterable[Path], skip: Callable[[Path, str], None]) -> list[Photo]:
        """Crop what can be used. `skip` is told of the rest, and why."""
        photos = []
        for path in sources:
            try:
                if is_recording(path):
                    crops = self.portraits.crops_from(open_recording(path))
                else:
                    crops = [self.portraits.crop_to_enrol(read_photo(path))]
            except FacelatchError as error:
                skip(path, str(error))
            else:
                photos += [Photo(str(path), crop) for crop in crops]
        return photos

    def enrol(self, name: str, photos: list[Photo], answers: Answers | None = None) -> Person:
        """Add a person, or add to their photos. All of the photos go in or none does."""
        name, answers = clean_name(name), answers or Answers()
        if not photos:
            raise FacelatchError(f"{name} has no usable photo. Give a clear one from the front.")
        with self._site.vault.transaction():
            known = self._site.find(name)
            kept = self._site.crops(known) if known else []
            sources = dict.fromkeys(kept, "the photos already enrolled")
            sources |= {photo.crop: photo.source for photo in photos if photo.crop not in sources}
            if known and len(sources) == len(kept):
                return known
            require_few_enough(len(sources))
            embeddings = np.array([self.portraits.embed(crop) for crop in sources])
            self._require_one_person(name, list(sources.values()), embeddings, len(kept), answers)
            self._require_new_face(name, known, embeddings, len(kept), answers)
            return self._site.save(name, list(sources), embeddings, self.portraits.embedder.tag)

    def _require_one_person(
        self, name: str, sources: list[str], embeddings: Array, kept: int, answers: Answers
    ) -> None:
        """Split the photos into the two most unlike groups. Those must still look alike."""
        from scipy.cluster.hierarchy import linkage, to_tree

        if len(embeddings) < 2:
            return
        matching = self._pack.contents.matching
        root = to_tree(linkage(embeddings.astype(float), "average", "cosine"))
        few, most = sorted((root.left.pre_order(), root.right.pre_order()), key=len)
        pair = sources[max(few)], sources[max(most)]
        if 1 - root.dist < matching.same_person:
            raise FacelatchError(
                f"The photos for {name} seem to show two different people: {pair[0]} does not "
                f"match {pair[1]}. Leave out the wrong ones."
            )
        # Where both groups hold enrolled photos, the question has been answered before.
        vouched_for = answers.one_person or max(min(few), min(most)) < kept
        if 1 - root.dist < thresholds_for(matching, 1).close and not vouched_for:
            raise OnePersonUnsureError(
                f"The photos for {name} may show two people: {pair[0]} is only a little like "
                f"{pair[1]}."
            )

    def _require_new_face(
        self, name: str, known: Person | None, embeddings: Array, kept: int, answers: Answers
    ) -> None:
        roster = self._site.roster(self.portraits)
        if not roster.names:
            return
        thresholds = thresholds_for(self._pack.contents.matching, len(roster.names))
        scores = roster.templates @ np.vstack([embeddings[kept:], unit(embeddings.sum(axis=0))]).T
        if known:
            scores[roster.names.index(known.name)] = -1
        nearest = roster.names[scores.max(axis=1).argmax()]
        if scores.max() >= thresholds.threshold:
            raise FacelatchError(
                f"The face given for {name} is already enrolled as {nearest}. Add the photos under "
                "that name, or remove it first."
            )
        if scores.max() >= thresholds.close and not answers.look_alike:
            raise LookAlikeUnsureError(
                f"The face given for {name} is close to that of {nearest}, who is enrolled "
                f"(score {scores.max():.2f}).",
                nearest,
            )
