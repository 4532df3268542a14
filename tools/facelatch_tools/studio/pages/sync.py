"""Carrying the site to its doors, and their logs back."""

from pathlib import Path

from flask import Blueprint, request, url_for

from facelatch.core.door.commands import Action
from facelatch.store.config import Broker
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.link_commands import send_to_each
from facelatch_tools.site.sync.link_sync import LinkSync, saved_broker
from facelatch_tools.site.sync.recovery import stop_waiting
from facelatch_tools.site.sync.stick_sync import Outcome, StickSync
from facelatch_tools.studio.jobs import Message
from facelatch_tools.studio.replies import (
    Reply,
    go,
    open_site,
    start,
    typed,
    uploaded,
    warnings,
    workspace,
)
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


@pages.post("/link")
def link() -> Reply:
    if typed("url"):
        files = uploaded("authority").values()
        authority = "".join(path.read_text("utf-8-sig", "replace") for path in files) or None
        broker = Broker(typed("url"), "site", request.form.get("password") or None, authority)
    else:
        broker = saved_broker(open_site())

    def work(site: Site) -> list[Message]:
        return _told(LinkSync(site, broker).sync(), "The changes have been sent over the link.")

    return start("Syncing over the link", url_for("doors.doors"), work)


@pages.post("/doors/<id_>/command")
def command(id_: str) -> Reply:
    action, broker = Action(typed("action")), saved_broker(open_site())

    def work(site: Site) -> list[Message]:
        (failure,) = send_to_each(site, broker, [door := site.doors.one(id_)], action)
        return [Message(failure.text, "bad") if failure else Message(f"{door.name} has obeyed.")]

    return start(f"Sending {action} to {id_[:4]}", url_for("doors.door", id_=id_), work)


@pages.post("/recovery")
def end_recovery() -> Reply:
    stop_waiting(open_site())
    return go(url_for("doors.doors"), "The recovery has been ended. Sync every door.")


def _told(outcome: Outcome, text: str) -> list[Message]:
    first = Message(outcome.failure.text, "bad") if outcome.failure else Message(text)
    return [first, *warnings([*outcome.warnings, *outcome.recovered])]
