"""The studio's calls. Each is a thin layer over what the command line uses."""

import getpass
import os
import string
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from facelatch.errors import FacelatchError
from facelatch_tools.site.details import FIELDS, read_changes
from facelatch_tools.site.doors import this_machines_timezone
from facelatch_tools.site.enrolment import (
    Answers,
    Enrolment,
    LookAlikeUnsureError,
    OnePersonUnsureError,
    Photo,
    advice_on,
    require_few_enough,
)
from facelatch_tools.site.log_search import Search, site_rows
from facelatch_tools.site.opening import create_site, site_exists, unlock_site
from facelatch_tools.site.photos import decode_photo
from facelatch_tools.site.portraits import PhotoError
from facelatch_tools.site.site import Site
from facelatch_tools.site.status import door_statuses, still_admitted_at
from facelatch_tools.site.stick_sync import StickSync
from facelatch_tools.site.wording import person_row
from facelatch_tools.studio.guard import guard

MAX_UPLOAD_BYTES = 500_000_000
_LOG_ROWS = 200

Reply = dict[str, Any]


class Workspace:
    """The open site. Calls take turns, as neither it nor the models may be shared."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.site: Site | None = None
        self._turn = threading.Lock()
        self._enrolment: tuple[object, Enrolment] | None = None

    def unlock(self, passphrase: str) -> None:
        with self._turn:
            if not site_exists(self.folder):
                create_site(self.folder, passphrase)
            self.site = self.site or unlock_site(self.folder, passphrase)

    @contextmanager
    def opened(self) -> Iterator[Site]:
        with self._turn:
            if self.site is None:
                raise FacelatchError("The site is locked. Reload the page.")
            yield self.site

    def enrolment(self, site: Site) -> Enrolment:
        if self._enrolment is None or self._enrolment[0] != site.settings.pack:
            self._enrolment = site.settings.pack, Enrolment(site, site.pack())
        return self._enrolment[1]


def create_app(workspace: Workspace, token: str) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    guard(app, token)

    @app.errorhandler(FacelatchError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[Reply, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> tuple[Reply, int]:
        return {"error": error.description}, error.code or 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/site")
    def overview() -> Reply:
        if workspace.site is None:
            return {"locked": True, "exists": site_exists(workspace.folder)}
        with workspace.opened() as site:
            people = sorted(site.people.all(), key=lambda person: person.name.casefold())
            door_names = site.names()
            return {
                "people": [person_row(person, door_names) for person in people],
                "doors": [
                    asdict(s) | {"state": s.state, "warnings": s.warnings}
                    for s in door_statuses(site)
                ],
                "timezone": this_machines_timezone(),
                "sticks": _likely_sticks(),
            }

    @app.post("/api/unlock")
    def unlock() -> Reply:
        if request.form.get("again", request.form["passphrase"]) != request.form["passphrase"]:
            raise FacelatchError("The two passphrases differ. Type them again.")
        workspace.unlock(request.form["passphrase"])
        return {}

    @app.post("/api/enrol")
    def enrol() -> tuple[Reply, int]:
        photos, refused = [], []
        require_few_enough(len(request.files.getlist("photos")))
        answers = Answers("one_person" in request.form, "look_alike" in request.form)
        with workspace.opened() as site:
            enrolment = workspace.enrolment(site)
            for upload in request.files.getlist("photos"):
                name = upload.filename or "a photo"
                try:
                    photos.append(
                        Photo(name, enrolment.portraits.crop_to_enrol(decode_photo(upload.stream)))
                    )
                except PhotoError as error:
                    refused.append(f"{name}: {error}")
            try:
                person = enrolment.enrol(request.form["name"], photos, answers)
            except OnePersonUnsureError as doubt:
                return {
                    "question": f"{doubt} Do they all show one person?",
                    "yes": "one_person",
                }, 200
            except LookAlikeUnsureError as doubt:
                question = (
                    f"{doubt} Is this someone else, who looks alike? If it is the same person, "
                    "cancel, and add the photos under that name."
                )
                return {"question": question, "yes": "look_alike"}, 200
            except FacelatchError as error:
                return {"error": str(error), "refused": refused}, 400
        saved = {"person": person.name, "photos": person.photos, "advice": advice_on(person)}
        return {**saved, "refused": refused}, 200

    @app.post("/api/guide")
    def guide() -> Reply:
        with workspace.opened() as site:
            picture = decode_photo(request.files["frame"].stream)
            return {"advice": workspace.enrolment(site).portraits.advice(picture)}

    @app.post("/api/edit")
    def edit() -> Reply:
        with workspace.opened() as site:
            fields = {field: request.form[field] for field in FIELDS if field in request.form}
            changes = read_changes(site, site.people.label(id_ := request.form["id"]), fields)
            person = site.people.change(id_, changes, request.form["revision"])
            return {"person": person.name, "waiting": still_admitted_at(site, [person])[id_]}

    @app.post("/api/remove")
    def remove() -> Reply:
        with workspace.opened() as site:
            person = site.people.remove(request.form["id"])
            return {"waiting": still_admitted_at(site, [person])[person.id]}

    @app.post("/api/doors")
    def add_door() -> Reply:
        with workspace.opened() as site:
            return {"code": site.doors.add(request.form["name"], request.form["timezone"])}

    @app.post("/api/stick/<any(write, read):action>")
    def stick(action: str) -> Reply:
        if not (folder := Path(request.form["folder"].strip())).is_absolute():
            raise FacelatchError("Choose the stick, or give its whole path.")
        with workspace.opened() as site:
            stick = StickSync(site, folder)
            outcome = stick.write() if action == "write" else stick.read()
        if outcome.failure:
            raise outcome.failure
        return {"warnings": outcome.recovered + outcome.warnings}

    @app.post("/api/log")
    def log() -> Reply:
        with workspace.opened() as site:
            rows = list(site_rows(site, Search(request.form["text"], last=_LOG_ROWS)))
        return {"rows": list(reversed(rows)), "more": len(rows) == _LOG_ROWS}

    return app


def _likely_sticks() -> list[str]:
    user = getpass.getuser()
    parents = [Path("/media", user), Path("/run/media", user), Path("/Volumes")]
    mounts = [path for parent in parents for path in parent.glob("*") if not path.is_symlink()]
    drives = [Path(f"{letter}:/") for letter in string.ascii_uppercase[3:]]
    # `Path.is_dir` raises on a Windows drive that is locked.
    return [str(path) for path in (*mounts, *drives) if os.path.isdir(path)]  # noqa: PTH112
