"""`facelatch studio`."""

import os
import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from facelatch.cli.options import usual_state
from facelatch.cli.output import json_option, result
from facelatch_tools.cli.site import site_option


@click.command(epilog="Example: facelatch studio --site office")
@site_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@click.option(
    "--idle-minutes",
    type=click.FloatRange(0, min_open=True),
    default=15,
    show_default=True,
    help="After this long unused, it asks for the passphrase again.",
)
@json_option
def studio(
    site_folder: Path, port: int, no_browser: bool, idle_minutes: float, as_json: bool
) -> None:
    """Manage the site from a page in your browser. Only this machine can reach it."""
    from facelatch_tools.studio.server import serving

    state = usual_state() if usual_state().is_dir() else None
    with serving(
        site_folder, port, os.environ.get("FACELATCH_PASSPHRASE"), idle_minutes * 60, state
    ) as (
        url,
        run,
    ):
        result({"url": url}, f"The studio is at {url} until you press Ctrl+C.", as_json=as_json)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that uploads are deleted
        with nullcontext() if no_browser else _opened_in_a_browser(url):
            run()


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
