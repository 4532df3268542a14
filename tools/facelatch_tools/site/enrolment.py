"""Enrols people, and refuses what would let the wrong one in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facelatch.devices.sources import is_recording, open_recording
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.store.pack import Pack
from facelatch.vision.embedder import unit
from facelatch.vision.matcher import bar_for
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


class Enrolment:
    def __init__(self, site: Site, pack: Pack) -> None:
        self._site = site
        self._matching = pack.contents.matching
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

    def enrol(self, name: str, photos: list[Photo]) -> Person:
        """Add a person, or add to their photos. All of the photos go in or none does."""
        name = clean_name(name)
        if not photos:
            raise FacelatchError(f"{name} has no usable photo. Give a clear one from the front.")
        with self._site.vault.transaction():
            known = self._site.find(name)
            kept = self._site.crops(known) if known else []
            sources = dict.fromkeys(kept, "the photos already enrolled")
            sources |= {photo.crop: photo.source for photo in photos if photo.crop not in sources}
            if len(sources) > MAX_PHOTOS:
                raise FacelatchError(f"{name} would have over {MAX_PHOTOS} photos. A few will do.")
            embeddings = np.array([self.portraits.embed(crop) for crop in sources])
            self._require_one_person(name, list(sources.values()), embeddings)
            self._require_new_face(name, known, embeddings)
            return self._site.save(name, list(sources), embeddings, self.portraits.embedder.tag)

    def _require_one_person(self, name: str, sources: list[str], embeddings: Array) -> None:
        """Split the photos into the two most unlike groups. Those must still look alike."""
        from scipy.cluster.hierarchy import linkage, to_tree

        if len(embeddings) < 2:
            return
        root = to_tree(linkage(embeddings.astype(float), "average", "cosine"))
        if 1 - root.dist < self._matching.same_person:
            few, most = sorted((root.left.pre_order(), root.right.pre_order()), key=len)
            raise FacelatchError(
                f"The photos for {name} seem to show two different people: {sources[few[0]]} "
                f"does not match {sources[most[0]]}. Leave out the wrong ones."
            )

    def _require_new_face(self, name: str, known: Person | None, embeddings: Array) -> None:
        roster = self._site.roster(self.portraits)
        if not roster.names:
            return
        faces = np.vstack([embeddings, unit(embeddings.sum(axis=0))])
        scores = (roster.templates @ faces.T).max(axis=1)
        if known:
            scores[roster.names.index(known.name)] = -1
        if scores.max() >= bar_for(self._matching, len(roster.names)).threshold:
            raise FacelatchError(
                f"The face given for {name} is already enrolled as {roster.names[scores.argmax()]}."
                " Add the photos under that name, or remove it first."
            )
