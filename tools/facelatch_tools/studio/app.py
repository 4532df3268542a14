"""Puts the studio's pages together. Each is a thin layer over what the commands use."""

import time
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from facelatch.errors import FacelatchError
from facelatch_tools.site.edits import StaleError
from facelatch_tools.site.opening import site_exists
from facelatch_tools.site.site import PassphraseChangedError
from facelatch_tools.site.wording import counted
from facelatch_tools.studio import week
from facelatch_tools.studio.guard import guard
from facelatch_tools.studio.jobs import Message, explained
from facelatch_tools.studio.pages import (
    doors,
    groups,
    home,
    imports,
    log,
    people,
    person,
    photos,
    session,
    settings,
    sync,
)
from facelatch_tools.studio.replies import refuse
from facelatch_tools.studio.workspace import Workspace

MAX_UPLOAD_BYTES = 8_000_000_000

_PAGES = doors, groups, home, imports, log, people, person, photos, session, settings, sync
_WITHOUT_THE_SITE = {"static", "session.pulse", "session.upload", "session.progress"}
_WHILE_LOCKED = {"session.unlock", "session.create", "session.restore"}


def create_app(workspace: Workspace, token: str) -> Flask:
    app = Flask(__name__)
    app.config |= {"MAX_CONTENT_LENGTH": MAX_UPLOAD_BYTES, "MAX_FORM_PARTS": 10_000}
    app.extensions["workspace"] = workspace
    guard(app, token)
    for module in _PAGES:
        app.register_blueprint(module.pages)

    def take_messages() -> list[Message]:
        messages, workspace.held.messages = workspace.held.messages, []
        return messages

    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals |= {"workspace": workspace, "take_messages": take_messages, "week": week}
    app.jinja_env.globals["with_args"] = _with_args
    app.jinja_env.filters |= {"counted": counted, "moment": _moment}
    app.jinja_env.filters |= {
        "id_and_name": lambda record: (record.id, record.name),
        "twice": lambda word: (word, word),
        "named": lambda id_, names: names[id_],
    }

    def lock_screen() -> ResponseReturnValue:
        if request.method == "POST":
            return {"reload": True}, 401
        return render_template("locked.html", exists=site_exists(workspace.folder)), 401

    @app.before_request
    def take_a_turn() -> ResponseReturnValue | None:
        if request.endpoint in _WITHOUT_THE_SITE:
            return None
        g.has_the_turn = workspace.turn.acquire()
        workspace.used_t = time.monotonic()
        if request.endpoint in _WHILE_LOCKED:
            return None
        if workspace.site is None:
            return lock_screen()
        with workspace.site.snapshot():  # which notices a change of passphrase
            return None

    @app.teardown_request
    def end_the_turn(_: object) -> None:
        if g.pop("has_the_turn", False):
            workspace.turn.release()

    @app.errorhandler(PassphraseChangedError)
    def ask_again(_: Exception) -> ResponseReturnValue:
        workspace.lock()
        return lock_screen()

    @app.errorhandler(FacelatchError)
    @app.errorhandler(OSError)
    @app.errorhandler(HTTPException)
    def explain(error: Exception) -> ResponseReturnValue:
        text, status = explained(error), 400
        if isinstance(error, HTTPException):
            status = error.code or 500
            known = {404: "That is not here. It may have been removed.", 413: "That is too large."}
            text = known.get(status, "That did not work. Reload the page, and try again.")
        if request.method == "POST":
            cures = error.cures if isinstance(error, FacelatchError) else ()
            return refuse(text, cures, stale=isinstance(error, StaleError))
        # Messages are left for the next page, as nobody sees this one if it stands for a picture.
        return render_template("error.html", text=text, take_messages=list), status

    return app


def _with_args(**changes: Any) -> str:
    """This page's address, with some of its query changed."""
    return f"?{urlencode(request.args.to_dict() | changes)}"


def _moment(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M}"
