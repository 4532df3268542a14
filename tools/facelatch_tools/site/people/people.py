"""A site's people: finding, adding, changing and removing them."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np
from msgspec.structs import replace

from facelatch.core.access.cards import format_card
from facelatch.core.events import Expression
from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.vision.embedder import unit
from facelatch_tools.site.log.storing import SiteLog
from facelatch_tools.site.records import (
    Consent,
    FormerPerson,
    Hours,
    Moment,
    Person,
    Settings,
    clean_name,
    edited,
    name_key,
)
from facelatch_tools.site.vault import Vault
from facelatch_tools.site.wording import Names, counted, differences

P = TypeVar("P", Person, FormerPerson)

SHORT_ID = 8


class Changes(TypedDict, total=False):
    name: str
    number: str | None
    add_cards: frozenset[int]
    revoke_cards: frozenset[int] | None
    """None is all of them."""
    pin: bytes | None
    duress_pin: bytes | None
    groups: frozenset[str]
    doors: frozenset[str] | None
    hours: Hours
    needs: str | None
    twin_of: str | None
    """The other person's id. None says that their face is theirs alone after all."""
    in_lockdown: bool
    start: Moment | None
    end: Moment | None
    suspended: bool
    long_unlock: bool
    action: Expression | None
    consent: Consent
    consent_note: str


class _Directory(Generic[P]):
    """People by id, and by anything that may be typed for them."""

    def __init__(self) -> None:
        self.by_id: dict[str, P] = {}
        self._ids: dict[str, set[str]] = defaultdict(set)

    def update(self, people: Mapping[str, P]) -> None:
        for id_ in self.by_id.keys() - people.keys():
            self.drop(id_)
        for id_, person in people.items():
            if self.by_id.get(id_) is not person:
                self.put(person)

    def find(self, who: str) -> list[P]:
        return [self.by_id[id_] for id_ in sorted(self._ids.get(name_key(who), ()))]

    def put(self, person: P) -> None:
        self.drop(person.id)
        self.by_id[person.id] = person
        for key in _keys(person):
            self._ids[key].add(person.id)

    def drop(self, id_: str) -> None:
        if person := self.by_id.pop(id_, None):
            for key in _keys(person):
                self._ids[key].discard(id_)


class People:
    """WHO, in what follows, is a name, a staff number or an id."""

    def __init__(self, vault: Vault, log: SiteLog, names: Callable[[], Names]) -> None:
        self._vault, self._log, self._names = vault, log, names
        self._read_at: object = None
        self._present, self._former = _Directory[Person](), _Directory[FormerPerson]()
        self._face_changes = 0

    @property
    def faces_version(self) -> object:
        """Changes whenever anyone's face does."""
        return self._vault.revision, self._face_changes

    def all(self) -> list[Person]:
        return list(self._read()._present.by_id.values())

    def ids(self) -> KeysView[str]:
        return self._read()._present.by_id.keys()

    def all_former(self) -> list[FormerPerson]:
        return list(self._read()._former.by_id.values())

    def get(self, id_: str) -> Person | None:
        return self._read()._present.by_id.get(id_)

    def get_former(self, id_: str) -> FormerPerson | None:
        return self._read()._former.by_id.get(id_)

    def find(self, who: str) -> list[Person]:
        return self._read()._present.find(who)

    def find_ever(self, who: str) -> list[Person | FormerPerson]:
        """Those who have been removed, too."""
        return [*self.find(who), *self._former.find(who)]

    def one(self, who: str) -> Person:
        found = self.find(who)
        self.require_one(who, found)
        return found[0]

    def match(self, who: str, number: str | None) -> Person | None:
        """Who is meant by a name and perhaps a number, or None if it is someone new."""
        found = self.find(who)
        if number and (holder := self._holder_of(number)):
            if holder not in found:
                raise FacelatchError(f"Number {number} is {holder.name}'s. Check the number.")
            return holder
        if found := [person for person in found if not (number and person.number)]:
            self.require_one(who, found)
        return found[0] if found else None

    def require_one(self, who: str, found: Sequence[Person | FormerPerson]) -> None:
        if not found:
            raise FacelatchError(
                f"Nobody is enrolled as {who}. Check the name (`facelatch people`)."
            )
        if len(found) > 1:
            each = (
                f"{p.name} ({f'number {p.number}, ' if p.number else ''}id {p.id[:SHORT_ID]}"
                f"{', removed' if isinstance(p, FormerPerson) else ''})"
                for p in found
            )
            raise FacelatchError(f"{who} could be {' or '.join(each)}. Give a number or an id.")

    def label(self, id_: str) -> str:
        """Their name, with what tells them apart if someone else here shares it."""
        person = self.get(id_) or self.get_former(id_)
        if not (person and person.name):
            return f"someone with the id {id_[:SHORT_ID]}"
        shared = any(other.id != id_ for other in self.find(person.name))
        return f"{person.name} ({person.number or id_[:SHORT_ID]})" if shared else person.name

    def was_removed(self, name: str) -> bool:
        key = name_key(name)
        return any(
            key in map(name_key, (former.name or "", *former.past_names))
            or (former.erasure and former.erasure.had_name(key))
            for former in self.all_former()
        )

    def add(self, name: str, changes: Changes) -> Person:
        with self._vault.transaction():
            person = Person(uuid.uuid4().hex, clean_name(name), time.time())
            if not self._vault.load("settings", "settings", Settings).new_people_get_all_doors:
                person = replace(person, doors=frozenset())
            self._log.note("added", person=person.id)
            self.store(person)
            return self.change(person.id, changes)

    def change(self, who: str, changes: Changes, revision: str | None = None) -> Person:
        """Give `revision` if the changes were chosen while looking at the person's details."""
        with self._vault.transaction():
            old = self.one(who)
            old.require_revision(revision, old.name)
            if not changes:
                return old
            new = edited(old, self._fields_for(old, changes))
            self._require_own_pins(new, changes)
            if new.start and new.end and new.end.as_end <= new.start.as_start:
                raise FacelatchError(f"{new.name} would end before they start. Check the dates.")
            holder = self._holder_of(number) if (number := changes.get("number")) else None
            if holder and holder.id != new.id:
                raise FacelatchError(f"Number {new.number} is {holder.name}'s. Give another.")
            if new.name != old.name:
                new = replace(new, past_names=tuple(dict.fromkeys((*old.past_names, old.name))))
            if new.consent is Consent.REFUSED and new.templates:
                new = edited(replace(new, photos=0), {"templates": {}})
            if what := differences(old, new, self._names()):
                self._log.note("changed", what, person=new.id)
            return self.store(new)

    def crops(self, person: Person) -> list[bytes]:
        return self._vault.load("crops", person.id, list[bytes]) if person.photos else []

    def save_face(self, who: str, crops: list[bytes], embeddings: Array, tag: str) -> Person:
        """Replace their photos. `tag` is that of the embedder which made the embeddings."""
        with self._vault.transaction():
            person = self.one(who)
            require_no_refusal(person)
            self._vault.store("crops", person.id, crops)
            self._log.note("enrolled", counted(len(crops), "photo"), person=person.id)
            person = edited(person, {"templates": {tag: template_of(embeddings)}})
            return self.store(replace(person, photos=len(crops)))

    def erase_face(self, who: str) -> Person:
        with self._vault.transaction():
            self._log.note("changed", "their face was erased", person=(person := self.one(who)).id)
            return self.store(edited(replace(person, photos=0), {"templates": {}}))

    def remove(self, who: str) -> Person:
        with self._vault.transaction():
            self.store_former(FormerPerson.of(person := self.one(who)))
            self._log.note("removed", person=person.id)
            return person

    def store(self, person: Person) -> Person:
        """Call it in the transaction in which the person was read."""
        old = self.get(person.id)
        self._face_changes += (old.templates if old else {}) != person.templates
        self._vault.store("person", person.id, person)
        self._read()._present.put(person)
        if not person.photos:
            self._vault.delete("crops", person.id)
        return person

    def store_former(self, former: FormerPerson) -> None:
        self._vault.store("former", former.id, former)
        self._read()._present.drop(former.id)
        self._former.put(former)
        for kind in "person", "crops":
            self._vault.delete(kind, former.id)
        self._face_changes += 1

    def _fields_for(self, person: Person, changes: Changes) -> dict[str, Any]:
        fields: dict[str, Any] = dict(changes)
        if "add_cards" in changes or "revoke_cards" in changes:
            added, revoked = (
                fields.pop("add_cards", frozenset()),
                fields.pop("revoke_cards", frozenset()),
            )
            fields |= self._cards_after(person, added, person.cards if revoked is None else revoked)
        if "twin_of" in changes:
            fields["twins"] = (other := fields.pop("twin_of")) and self._twins_label(person, other)
        # "Every door" was only a default. Leaving the group later must not bring it back.
        if changes.get("groups") and person.doors is None and "doors" not in person.edits:
            fields.setdefault("doors", frozenset())
        return fields

    def _cards_after(
        self, person: Person, added: frozenset[int], revoked: frozenset[int]
    ) -> dict[str, frozenset[int]]:
        for card in revoked - person.cards - person.lost_cards:
            raise FacelatchError(
                f"{person.name} has no card {format_card(card)}. Check the number."
            )
        for card in added:
            for holder in self.find(_card_key(card)):
                if holder.id != person.id:
                    raise FacelatchError(
                        f"Card {format_card(card)} is {holder.name}'s. Revoke it first."
                    )
        return {
            "cards": person.cards - revoked | added,
            "lost_cards": (person.lost_cards | revoked) - added,
        }

    def _twins_label(self, person: Person, other_id: str) -> str:
        """Mark the other person too, and anyone who was already a twin of either."""
        other = self.one(other_id)
        if other.id == person.id:
            raise FacelatchError(f"{person.name} cannot be their own twin. Name the other person.")
        label = person.twins or other.twins or uuid.uuid4().hex[:12]
        for each in [p for p in self.all() if p.twins == other.twins] if other.twins else [other]:
            if each.twins != label:
                self.store(edited(each, {"twins": label}))
                self._log.note("changed", "twin from no to yes" * (not each.twins), person=each.id)
        return label

    def _require_own_pins(self, person: Person, changes: Changes) -> None:
        """People may share a PIN, unless it is all that tells them apart."""
        if not changes.keys() & {"pin", "duress_pin", "twin_of"}:
            return
        if person.guest and changes.get("pin"):
            raise FacelatchError(
                "A guest's code cannot be chosen. Make another (`facelatch guest`)."
            )
        if person.duress_pin and person.pin in (None, person.duress_pin):
            raise FacelatchError(
                f"{person.name} needs a PIN, and a duress PIN that differs from it."
            )
        pins = {person.pin, person.duress_pin} - {None}
        for other in self.all():
            confusable = other.guest or (person.twins and other.twins == person.twins)
            if confusable and other.id != person.id and pins & {other.pin, other.duress_pin}:
                raise FacelatchError(
                    f"That PIN would not tell {person.name} from someone else. Choose another."
                )

    def _holder_of(self, number: str) -> Person | None:
        key = name_key(number)
        return next((p for p in self.find(number) if name_key(p.number or "") == key), None)

    def _read(self) -> "People":
        if self._read_at != self._vault.revision:
            with self._vault.snapshot():
                self._present.update(self._vault.by_id("person", Person))
                self._former.update(self._vault.by_id("former", FormerPerson))
                self._read_at = self._vault.revision
        return self


def _keys(person: Person | FormerPerson) -> list[str]:
    typed = person.id, person.id[:SHORT_ID], person.name, person.number
    cards = person.cards if isinstance(person, Person) else ()
    return [*(name_key(text) for text in typed if text), *map(_card_key, cards)]


def _card_key(card: int) -> str:
    return f"\0{card}"  # no name has this character


def require_no_refusal(person: Person) -> None:
    if person.consent is Consent.REFUSED:
        raise FacelatchError(
            f"{person.name} has refused consent, so no face of theirs is kept. If they have agreed "
            "since, record that first."
        )


def template_of(embeddings: Iterable[Array]) -> bytes:
    return unit(np.sum(list(embeddings), axis=0)).astype("<f4").tobytes()
