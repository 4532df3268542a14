"""What a page's handler uses: the open site, the form, and the ways to answer.

A page is rendered whole. A form is posted by studio.js, and is answered with the page to go to or
with a message to show inside the form, so that nothing typed is lost.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from flask import current_app, render_template, request, url_for
from werkzeug.local import LocalProxy

from facelatch.errors import Cure, FacelatchError
from facelatch_tools.site.records import FormerPerson, Person
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.status import still_admitted_at
from facelatch_tools.site.wording import listed
from facelatch_tools.studio.jobs import Job, Message
from facelatch_tools.studio.workspace import Workspace

Reply = tuple[dict[str, Any], int]

PAGE = 50
workspace = cast(Workspace, LocalProxy(lambda: current_app.extensions["workspace"]))


def open_site() -> Site:
    if workspace.site is None:
        raise FacelatchError("The studio is locked. Reload the page.")
    return workspace.site


def typed(name: str) -> str:
    return request.values.get(name, "").strip()


def uploaded(name: str) -> dict[str, Path]:
    return workspace.held.uploads.pop(typed(name), {})


def page_number() -> int:
    return min(max(request.args.get("page", 1, int), 1), 10**6)


def go(address: str, *messages: str | Message) -> Reply:
    workspace.held.messages += [Message(m) if isinstance(m, str) else m for m in messages]
    return {"go": address}, 200


def answered(flag: str) -> bool:
    """Whether the form was sent again by the button of the cure that has this flag."""
    return flag in request.form.getlist("answer")


def refuse(text: str, cures: Sequence[Cure] = (), *, stale: bool = False) -> Reply:
    given = request.form.getlist("answer")
    html = render_template("refusal.html", text=text, cures=cures, given=given, stale=stale)
    return {"html": html}, 409 if stale else 400


def start(title: str, then: str, work: Callable[[Site], list[Message]]) -> Reply:
    """A second press goes to the job that the first began."""
    job = next(
        (job for job in workspace.running_jobs() if (job.title, job.then) == (title, then)), None
    )
    if job is None:
        job = Job(title, then)
        workspace.jobs[job.id] = job
        job.start(open_site(), work)
    return go(url_for("session.job", id_=job.id))


def warnings(texts: Iterable[str | None]) -> list[Message]:
    return [Message(text, "warn") for text in texts if text]


def still_admitted(site: Site, people: Sequence[Person | FormerPerson]) -> list[Message]:
    doors = still_admitted_at(site, people)
    names = [person.name or "" for person in people if doors[person.id]]
    where = listed(sorted({door for each in doors.values() for door in each}))
    text = f"{listed(names)} can still get in at {where}, until the next sync there."
    return warnings([text] * bool(names))
