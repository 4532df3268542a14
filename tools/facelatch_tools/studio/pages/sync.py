"""Carrying the site to its doors, and their logs back."""

from pathlib import Path

from flask import Blueprint, url_for

from facelatch_tools.site.recovery import stop_waiting
from facelatch_tools.site.site import Site
from facelatch_tools.site.stick_sync import Outcome, StickSync
from facelatch_tools.studio.jobs import Message
from facelatch_tools.studio.replies import Reply, go, open_site, start, typed, warnings, workspace
from facelatch_tools.studio.sticks import typed_path

pages = Blueprint("sync", __name__)


@pages.post("/stick")
def stick() -> Reply:
    folder, writing = Path(typed_path(typed("folder"))), typed("action") != "read"
    StickSync(open_site(), folder)  # so that a wrong folder is refused in the form
    workspace.held.stick = str(folder)

    def work(site: Site) -> list[Message]:
        if not writing:
            return _told(StickSync(site, folder).read(), "The stick has been read.")
        text = "The stick has been written. Eject it, put it in each door, and then read it here."
        return _told(StickSync(site, folder).write(), text)

    return start(
        "Writing the stick" if writing else "Reading the stick", url_for("doors.doors"), work
    )


@pages.post("/recovery")
def end_recovery() -> Reply:
    stop_waiting(open_site())
    return go(url_for("doors.doors"), "The recovery has been ended. Sync every door.")


def _told(outcome: Outcome, text: str) -> list[Message]:
    first = Message(str(outcome.failure), "bad") if outcome.failure else Message(text)
    return [first, *warnings([*outcome.warnings, *outcome.recovered])]
