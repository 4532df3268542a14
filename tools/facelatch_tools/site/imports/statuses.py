"""What a word in a status column means. A word is known exactly, or it is asked about."""

from facelatch_tools.site.imports.answers import Interview, Topic
from facelatch_tools.site.names import words_of

_ACTIVE = (
    "active, current, employed, enabled, full time, part time, permanent, temporary, contractor, "
    "intern, member, aktiv"
)
_KEPT_OUT = (
    "inactive, terminated, left, leaver, former, resigned, retired, dismissed, deceased, "
    "suspended, disabled, deactivated, deprovisioned, deleted, archived, blocked, expired, leave, "
    "on leave, furloughed, inaktiv, ausgeschieden, gesperrt, auszeit, elternzeit"
)
_YES, _NO = "yes, y, true, 1, x, ja, wahr", "no, n, false, 0, nein, falsch"


def _table(admitting: str, suspending: str) -> dict[str, str]:
    table = dict.fromkeys(admitting.split(", "), "no")
    return table | dict.fromkeys(suspending.split(", "), "yes")


# Under "Status", a bare yes or 1 could mean either.
_SUSPENDS = {
    "status": _table(_ACTIVE, _KEPT_OUT),
    "active": _table(f"{_ACTIVE}, {_YES}", f"{_KEPT_OUT}, {_NO}"),
    "suspended": _table(f"{_ACTIVE}, {_NO}", f"{_KEPT_OUT}, {_YES}"),
}
STATUS_MEANINGS = tuple(_SUSPENDS)


def suspends(meaning: str, title: str, word: str, interview: Interview) -> str:
    """Return "yes", "no", or nothing for an empty cell that says nothing."""
    if known := _SUSPENDS[meaning].get(" ".join(words_of(word))):
        return known
    if meaning == "suspended" and not word:
        return ""
    what = f'"{word}"' if word else "an empty cell"
    text = f'What does {what} mean in the column "{title}"?'
    choices = {"suspended": "They must stay out", "active": "They may come in"}
    # The same short code, such as 1, may mean the opposite in another column.
    subject = word if len(word) > 5 else f"{title}/{word or 'empty'}"
    answer = interview.ask(Topic.STATUS, subject, text, choices, scope=title.casefold())
    return "no" if answer == "active" else "yes"
