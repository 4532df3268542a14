"""Works out which enrolled or removed person each row of a sheet is about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.columns import OWN_ID
from facelatch_tools.site.names import in_any_order, without_zeros, words_of
from facelatch_tools.site.people.people import People
from facelatch_tools.site.records import FormerPerson, Person, name_key

Someone = Person | FormerPerson


class Matcher:
    """A number counts before a name, and a name as it is spelled before one that is reordered.

    So Li Wei and Wei Li stay two people, as do 7 and 007, if the sheet has both.
    """

    def __init__(self, people: People, rows: Iterable[Mapping[str, str]]) -> None:
        self._people, rows = people, list(rows)
        self._names_in_sheet = {name_key(row["name"]) for row in rows}
        self._numbers_in_sheet = {name_key(row.get("number", "")) for row in rows}
        self._erasures = [former for former in people.all_former() if former.erasure]
        self._by_number: dict[str, list[Someone]] = defaultdict(list)
        self._by_name: dict[str, list[Someone]] = defaultdict(list)
        everyone: list[Someone] = [*people.all(), *people.all_former()]
        for person in everyone:
            if person.number:
                self._by_number[without_zeros(person.number)].append(person)
            for key in {in_any_order(name) for name in _names(person)}:
                self._by_name[key].append(person)

    def match(self, row: Mapping[str, str]) -> Someone | None:
        """None is someone new."""
        name, number, id_ = row["name"], row.get("number"), row.get(OWN_ID, "").partition(":")[0]
        if known := self._people.get(id_) or self._people.get_former(id_):
            return known
        if number and (holder := self._holder(number, name)):
            return holder
        alike = [p for p in self._by_name[in_any_order(name)] if not (number and p.number)]
        present = [person for person in alike if isinstance(person, Person)]
        exact = [person for person in present if name_key(person.name) == name_key(name)]
        if found := exact or [p for p in present if name_key(p.name) not in self._names_in_sheet]:
            self._people.require_one(name, found)
            return found[0]
        removed = (person for person in alike if isinstance(person, FormerPerson))
        return next(removed, None) or self._erased(name)

    def _holder(self, number: str, name: str) -> Someone | None:
        holders = self._by_number[without_zeros(number)]
        holders = [p for p in holders if name_key(p.number or "") == name_key(number)] or [
            p for p in holders if name_key(p.number or "") not in self._numbers_in_sheet
        ]
        for holder in holders:
            # A change of name keeps some of it. A number that is given out again keeps none.
            is_theirs = not name or {*words_of(name)} & {*words_of(" ".join(_names(holder)))}
            if is_theirs or isinstance(holder, FormerPerson):
                return holder
            raise FacelatchError(
                f"Number {number} is {holder.name}'s, not {name}'s. Check the number, or rename "
                "them first."
            )
        return None

    def _erased(self, name: str) -> FormerPerson | None:
        """Only a hash of their name is left, so each usual order of it is tried."""
        words = name_key(name).replace(",", " ").split()
        turns = [(" ".join(words[n:]), " ".join(words[:n])) for n in range(len(words))]
        keys = {name_key(name), *(s.join(filter(None, t)) for t in turns for s in (" ", ", "))}
        return next(
            (p for p in self._erasures if p.erasure and any(map(p.erasure.had_name, keys))), None
        )


def _names(person: Someone) -> list[str]:
    return [person.name, *person.past_names] if person.name else []
