"""Importing a personnel export: choosing the files, a preview, and the import itself."""

from dataclasses import dataclass, field
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import cast

from flask import Blueprint, render_template, request, url_for

from facelatch.errors import FacelatchError
from facelatch_tools.site.edits import StaleError
from facelatch_tools.site.imports.columns import IGNORE, MEANINGS, title_key
from facelatch_tools.site.imports.importing import Import, Imported
from facelatch_tools.site.imports.photo_files import (
    PhotoFile,
    only_photos,
    photos_in_zip,
    sheet_of_names,
)
from facelatch_tools.site.imports.rows import DateOrder, Sheet, read_rows
from facelatch_tools.site.imports.sheets import MAX_BYTES, read_tables
from facelatch_tools.site.site import Site
from facelatch_tools.studio.jobs import Message
from facelatch_tools.studio.replies import Reply, go, open_site, start, typed, uploaded, workspace

pages = Blueprint("imports", __name__)


@dataclass
class Draft:
    sheet_file: dict[str, Path]
    photo_files: dict[str, Path]
    chosen: dict[str, str] = field(default_factory=dict)
    skipped_tabs: list[str] = field(default_factory=list)
    dates: DateOrder | None = None
    give_back: bool = False
    crops: dict[str, bytes] = field(default_factory=dict)
    sheet: Sheet | None = None
    result: Imported | None = None
    is_done: bool = False
    people_seen: object = None
    """Everyone's revision at the preview."""

    def run(self, site: Site, *, dry_run: bool) -> list[Message]:
        self.result, files, self.people_seen = None, self._photos(), _revisions(site)
        self.sheet = sheet = self._read() or sheet_of_names(files, is_wrapped=True)
        importing = Import(site, sheet, give_back=self.give_back, crops=self.crops)
        self.result = importing.run(files, dry_run=dry_run)
        self.is_done = not (dry_run or self.result.problems)
        if self.is_done:
            self.delete_files()
        return []

    def delete_files(self) -> None:
        for path in *self.sheet_file.values(), *self.photo_files.values():
            path.unlink(missing_ok=True)

    def _read(self) -> Sheet | None:
        for name, path in self.sheet_file.items():
            with path.open("rb") as file:
                tables = read_tables(name, file.read(MAX_BYTES + 1), self.chosen)
            return read_rows(tables, self.chosen, self.skipped_tabs, self.dates)
        return None

    def _photos(self) -> list[PhotoFile]:
        files = []
        for name, path in self.photo_files.items():
            if name.lower().endswith(".zip"):
                files += photos_in_zip(name, FileIO(path))
            else:
                files.append(PhotoFile(PurePosixPath(name), partial(FileIO, path)))
        return only_photos(files)


def _revisions(site: Site) -> object:
    return {person.id: person.revision for person in site.people.all()}


@pages.get("/import")
def imports() -> str:
    draft = workspace.held.drafts.get("import")
    if draft and draft.is_done:  # its result is shown once
        del workspace.held.drafts["import"]
    meanings = {IGNORE: "Ignore it"} | {
        each: each.replace("_", " ").capitalize() for each in MEANINGS
    }
    return render_template("import.html", draft=draft, meanings=meanings)


@pages.post("/import")
def begin() -> Reply:
    draft = Draft(uploaded("sheet"), uploaded("photos") | uploaded("folder"))
    if not (draft.sheet_file or draft.photo_files):
        raise FacelatchError("Choose a sheet, some photos, or both.")
    workspace.held.drafts["import"] = draft
    return start("Previewing", url_for(".imports"), partial(draft.run, dry_run=True))


@pages.post("/import/preview")
def preview() -> Reply:
    draft, form = _draft(), request.form
    pairs = zip(form.getlist("title"), form.getlist("meaning"), strict=True)
    known = IGNORE, *MEANINGS
    draft.chosen = {title_key(title): m for title, m in pairs if m in known}
    draft.skipped_tabs, draft.give_back = form.getlist("skip"), "give_back" in form
    draft.dates = cast(DateOrder, typed("dates")) or None
    return start("Previewing", url_for(".imports"), partial(draft.run, dry_run=True))


@pages.post("/import/apply")
def apply() -> Reply:
    draft = _draft()
    if draft.people_seen != _revisions(open_site()) and not workspace.running_jobs():
        raise StaleError("People have been changed since this preview. Preview it again.")
    return start("Importing", url_for(".imports"), partial(draft.run, dry_run=False))


@pages.post("/import/cancel")
def cancel() -> Reply:
    if draft := workspace.held.drafts.pop("import", None):
        draft.delete_files()
    return go(url_for(".imports"))


def _draft() -> Draft:
    if (draft := workspace.held.drafts.get("import")) is None or draft.is_done:
        raise StaleError("That import is over. Choose the files again.")
    return cast(Draft, draft)
