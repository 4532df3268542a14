"""Backups, the passphrase, the log's retention, models and look-alikes."""

import tempfile
from pathlib import Path, PurePosixPath

from flask import Blueprint, render_template, request, url_for

from facelatch.errors import FacelatchError
from facelatch.store.pack import Pack
from facelatch_tools.packs.build import default_pack
from facelatch_tools.site import backups
from facelatch_tools.site.people.calibration import (
    adopt_pack,
    calibration,
    raise_threshold,
    require_two_faces,
    roll_back_pack,
    sentence_on_the_threshold,
)
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import counted
from facelatch_tools.studio.jobs import Message
from facelatch_tools.studio.pages.session import new_passphrase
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

pages = Blueprint("settings", __name__)


@pages.get("/settings")
def settings() -> str:
    site = open_site()
    return render_template(
        "settings.html",
        settings=site.settings,
        folder=workspace.folder,
        has_groups=bool(site.groups.all()),
    )


@pages.post("/settings/backup")
def backup() -> Reply:
    held, name = workspace.held, f"facelatch-{backups.dated_name()}"

    def work(site: Site) -> list[Message]:
        notes = backups.back_up(site, path := held.new_file())
        held.downloads[name] = path
        text = "The backup is ready. Download it, and keep it away from this computer."
        return [Message(text, download=name), *warnings(notes)]

    return start("Making a backup", url_for(".settings"), work)


@pages.post("/settings/passphrase")
def passphrase() -> Reply:
    workspace.require_no_jobs()
    workspace.unlock(request.form["passphrase"])
    file = workspace.folder / backups.dated_name()
    notes = backups.change_passphrase(open_site(), new_passphrase(), file)
    workspace.held.downloads[file.name] = file
    text = (
        "The passphrase has been changed. Keep this fresh backup, delete the older ones, and sync "
        "every door: until then, they can still command it."
    )
    return go(url_for(".settings"), Message(text, download=file.name), *warnings(notes))


@pages.post("/settings/retention")
def retention() -> Reply:
    if (days := typed("days")) and not (days.isdecimal() and 1 <= int(days[:9]) <= 36_500):
        raise FacelatchError("Give a number of days, or leave it empty to keep everything.")

    def work(site: Site) -> list[Message]:
        site.keep_log_for(int(days) if days else None)
        return [Message(f"Entries are kept for {counted(int(days), 'day') if days else 'ever'}.")]

    return start("Applying the retention", url_for(".settings"), work)


@pages.post("/settings/new-people")
def new_people() -> Reply:
    open_site().give_new_people(all_doors=typed("doors") == "all")
    return go(url_for(".settings"), "Saved.")


@pages.post("/settings/models")
def models() -> Reply:
    action, files = typed("action"), uploaded("pack")
    if action == "use" and not files:
        raise FacelatchError("Choose the pack's folder first.")

    def work(site: Site) -> list[Message]:
        if action == "back":
            roll_back_pack(site)
        elif action == "default":
            adopt_pack(site, default_pack())
        else:
            with tempfile.TemporaryDirectory(prefix="pack-") as folder:
                for name, path in files.items():
                    path.rename(Path(folder, PurePosixPath(name).name))
                adopt_pack(site, Pack.open(Path(folder)))
        pack = site.pack()
        text = f"The pack is {pack.manifest.id}. {sentence_on_the_threshold(site, pack)}"
        return [Message(f"{text} Doors get it at their next sync.")]

    return start("Changing the models", url_for(".settings"), work)


@pages.post("/settings/look-alikes")
def look_alikes() -> Reply:
    require_two_faces(open_site())
    try:
        raise_to = float(typed("threshold").replace(",", ".")) if typed("threshold") else None
    except ValueError as error:
        raise FacelatchError("A threshold is a number, like 0.65.") from error

    def work(site: Site) -> list[Message]:
        pack = site.pack()
        if raise_to is None:
            found = calibration(site, pack)
        else:
            found = raise_threshold(site, pack, raise_to)
        pairs = warnings(
            found.sentence_on(pair) + " Mark them as twins." * (pair in found.mix_ups)
            for pair in found.look_alikes
        )
        text = sentence_on_the_threshold(site, pack)
        return [Message(text if pairs else f"Nobody here looks like anyone else. {text}"), *pairs]

    return start("Comparing faces", url_for(".settings"), work)
