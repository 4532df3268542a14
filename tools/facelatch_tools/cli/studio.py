"""`facelatch studio`."""

import logging
import os
import secrets
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from facelatch.cli.output import json_option, result
from facelatch_tools.cli.site import site_option
from facelatch_tools.site.opening import site_exists


@click.command(epilog="Example: facelatch studio --site office")
@site_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@json_option
def studio(site_folder: Path, port: int, no_browser: bool, as_json: bool) -> None:
    """Manage the site from a page in your browser. Only this machine can reach it."""
    from werkzeug.serving import make_server

    from facelatch_tools.studio.app import Workspace, create_app

    workspace, token = Workspace(site_folder), secrets.token_urlsafe()
    if (passphrase := os.environ.get("FACELATCH_PASSPHRASE")) and site_exists(site_folder):
        workspace.unlock(passphrase)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, create_app(workspace, token), threaded=True)
    url = f"http://127.0.0.1:{server.server_port}/#{token}"
    result({"url": url}, f"The studio is at {url} until you press Ctrl+C.", as_json=as_json)
    with nullcontext() if no_browser else _opened_in_a_browser(url):
        server.serve_forever()


@contextmanager
def _opened_in_a_browser(url: str) -> Iterator[None]:
    """Other users can read a browser's command line, so the token goes by way of a private file.

    That is in the home folder, as a sandboxed browser sees no other.
    """
    with tempfile.TemporaryDirectory(prefix="facelatch-studio-", dir=Path.home()) as scratch:
        launcher = Path(scratch) / "studio.html"
        launcher.write_text(f'<meta http-equiv="refresh" content="0; url={url}">')
        threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()
        yield
