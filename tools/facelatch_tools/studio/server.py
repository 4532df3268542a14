"""Serves the studio to this machine alone."""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import waitress

from facelatch_tools.site.opening import site_exists
from facelatch_tools.studio.app import MAX_UPLOAD_BYTES, create_app
from facelatch_tools.studio.workspace import Workspace


@contextmanager
def serving(
    folder: Path, port: int, passphrase: str | None, idle_s: float, state: Path | None
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Gives its address, and a function that answers requests until it is interrupted."""
    logging.getLogger("waitress").setLevel(logging.ERROR)
    with closing(Workspace(folder, idle_s, state)) as workspace:
        if passphrase and site_exists(folder):
            workspace.unlock(passphrase)
        app = create_app(workspace, token := secrets.token_urlsafe(24))
        server = waitress.create_server(
            app, host="127.0.0.1", port=port, threads=8, max_request_body_size=MAX_UPLOAD_BYTES
        )
        yield f"http://127.0.0.1:{server.effective_port}/{token}/", server.run
