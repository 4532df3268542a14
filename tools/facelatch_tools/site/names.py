"""Forgiving ways to compare what people type."""

import re
import unicodedata
from functools import lru_cache

# These have no accent that Unicode can take off.
_PLAIN = str.maketrans("ıøłđ\u2018\u2019\u02bc", "iold'''")


@lru_cache(2**16)
def folded(text: str) -> str:
    """Without case, accents or curly apostrophes, so that "jose" finds José."""
    apart = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    return re.sub("[\u0300-\u036f\u200b\ufeff]", "", apart)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\s_,.;:/()\[\]*?!-]+", folded(text).replace("'", ""))


def in_any_order(name: str) -> str:
    """The same for "Hopper, Grace" and "grace_hopper"."""
    return " ".join(sorted(words_of(name)))


def without_zeros(number: str) -> str:
    """A spreadsheet turns 0063 into 63."""
    return re.sub(r"^0+(?=\d+$)", "", folded(number.strip()))
