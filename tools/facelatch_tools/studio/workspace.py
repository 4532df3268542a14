"""The open site, and all that the studio holds in memory while it is unlocked."""

import secrets
import shutil
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from facelatch.errors import FacelatchError
from facelatch_tools.site.opening import unlock_site
from facelatch_tools.site.people.enrolment import Photo
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync import local_door
from facelatch_tools.site.sync.status import door_statuses
from facelatch_tools.studio.jobs import Job, Message

_PARTS_A_TURN = 10


@dataclass
class Held:
    """It is all forgotten when the studio locks."""

    messages: list[Message] = field(default_factory=list)
    """For the next page, and that page alone."""
    photos: dict[str, Photo] = field(default_factory=dict)
    """Chosen, and not yet enrolled."""
    uploads: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    """By batch, and then by the name that each had in the browser."""
    downloads: dict[str, Path] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    """Pairing codes, by unit id. The site stores none."""
    drafts: dict[str, Any] = field(default_factory=dict)
    stick: str = ""
    scratch: tempfile.TemporaryDirectory[str] = field(default_factory=tempfile.TemporaryDirectory)

    def new_file(self) -> Path:
        return Path(self.scratch.name, secrets.token_hex(8))

    def drop_downloads(self) -> None:
        """Those that are the site's own files are only no longer offered."""
        for path in self.downloads.values():
            if path.parent == Path(self.scratch.name):
                path.unlink(missing_ok=True)
        self.downloads.clear()

    def keep_upload(self, batch: str, name: str, stream: IO[bytes]) -> None:
        with (path := self.new_file()).open("wb") as file:
            shutil.copyfileobj(stream, file)
        self.uploads[batch][name] = path


class Workspace:
    def __init__(self, folder: Path, idle_s: float, state: Path | None = None) -> None:
        """`state` is the storage of a unit that is on this machine."""
        self.state = state
        self.folder, self.held, self.jobs = folder, Held(), dict[str, Job]()
        self.site: Site | None = None
        self.turn = threading.RLock()
        """Requests take turns, as neither the site's connection nor the models may be shared."""
        self.used_t, self._idle_s, self._closed = time.monotonic(), idle_s, threading.Event()
        threading.Thread(target=self._keep_house, daemon=True).start()

    def unlock(self, passphrase: str) -> None:
        """The passphrase is checked even if another tab has unlocked the site."""
        site = unlock_site(self.folder, passphrase)
        with self.turn:
            if self.site:
                self.site.close()
            self.site, self.used_t = site, time.monotonic()
            with suppress(FacelatchError):  # the pages will say what is damaged
                local_door.catch_up(site)
                door_statuses(site)  # the first time is the slowest

    def lock(self) -> None:
        with self.turn:
            if self.site:
                self.site.close()
            self.site = None
            if not self.running_jobs():  # which may be reading what was uploaded
                self.held.scratch.cleanup()
                self.held = Held()

    def close(self) -> None:
        self._closed.set()
        self.lock()
        self.held.scratch.cleanup()

    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.messages is None]

    def require_no_jobs(self) -> None:
        if self.running_jobs():
            raise FacelatchError("Other work is still running. Wait for it to end.")

    def _keep_house(self) -> None:
        """Lock when idle, and meanwhile read the log, a little at a time, to speed up searches."""
        is_read = True
        while not self._closed.wait(0.5 if is_read else 0.005):
            with self.turn, suppress(FacelatchError, OSError):
                is_read = True
                if self.site and time.monotonic() - self.used_t > self._idle_s:
                    self.lock()
                elif self.site:
                    local_door.collect_news(self.site)
                    is_read = self.site.log.summarise(_PARTS_A_TURN)
