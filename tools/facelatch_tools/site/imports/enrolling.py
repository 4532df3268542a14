"""Enrols an export's photos. Each goes in once, so one that was taken out does not come back."""

import hashlib
import io
from collections.abc import Callable

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.photo_files import PhotoFile
from facelatch_tools.site.imports.updating import key_of
from facelatch_tools.site.people.enrolment import Answers, Enrolment, Photo, require_few_enough
from facelatch_tools.site.people.photos import decode_photo
from facelatch_tools.site.records import Consent, Person
from facelatch_tools.site.site import Site


class Enroller:
    def __init__(
        self,
        site: Site,
        answers: Answers | None,
        crops: dict[str, bytes],
        skip: Callable[[PhotoFile, str], None],
    ) -> None:
        self._site, self._answers, self._crops, self._skip = site, answers, crops, skip
        self._enrolment = Enrolment(site, site.pack())

    def enrol(self, person: Person, files: list[PhotoFile], dry_run: bool, give_back: bool) -> int:
        """Return how many photos are new. A preview cannot tell if a face is someone else's."""
        if person.consent is Consent.REFUSED:
            raise FacelatchError("They have refused consent.")
        require_few_enough(len(files))
        seen = frozenset() if give_back and not person.face.photos else person.from_sheets
        photos, people = self._new_photos(files, seen), self._site.people
        if not photos or dry_run:
            had = people.crops(person) if photos and people.get(person.id) else ()
            return len({photo.crop for photo in photos.values()}.difference(had))
        with self._site.transaction():
            before = people.one(person.id).face.photos
            new = self._enrolment.enrol(person.id, list(photos.values()), self._answers)
            people.store(replace(new, from_sheets=new.from_sheets.union(photos)))
        return new.face.photos - before

    def _new_photos(self, files: list[PhotoFile], seen: frozenset[str]) -> dict[str, Photo]:
        photos = {}
        for file in files:
            try:
                key = key_of("photo", hashlib.sha256(data := file.read()).hexdigest()[:24])
                if key in seen:
                    continue
                if key not in self._crops:
                    picture = decode_photo(io.BytesIO(data))
                    self._crops[key] = self._enrolment.portraits.crop_to_enrol(picture)
                photos[key] = Photo(str(file.path), self._crops[key])
            except FacelatchError as error:
                self._skip(file, str(error))
        return photos
