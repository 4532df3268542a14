"""Long work, which runs beside the pages on its own connection to the site."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from facelatch.errors import FacelatchError
from facelatch.terminal import WATCHER
from facelatch_tools.site.opening import for_another_thread
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import disk_trouble


class Message(NamedTuple):
    text: str
    kind: Literal["good", "warn", "bad"] = "good"
    download: str | None = None
    """The name of a file that the workspace offers."""


@dataclass
class Job:
    title: str
    then: str
    """The address of the page that shows what came of it."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    doing: str = "Starting"
    done: int = 0
    total: int = 0
    messages: list[Message] | None = None
    """None until it has ended."""

    def start(self, site: Site, work: Callable[[Site], list[Message]]) -> None:
        own = for_another_thread(site)
        threading.Thread(target=self._run, args=(own, work), daemon=True).start()

    def _run(self, site: Site, work: Callable[[Site], list[Message]]) -> None:
        WATCHER.set(self._watch)
        try:
            with site:
                messages = work(site)
        except (FacelatchError, OSError) as error:
            messages = [Message(explained(error), "bad")]
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.title)
            messages = [Message(f"{self.title} failed, through a fault in Facelatch.", "bad")]
        self.messages = messages

    def _watch(self, doing: str, done: int, total: int) -> None:
        self.doing, self.done, self.total = doing, done, total


def explained(error: Exception) -> str:
    """A page has buttons, so it leaves out the commands that an error's cures give."""
    if isinstance(error, OSError):
        return f"A disk could not be used. {disk_trouble(error)}"
    return error.text if isinstance(error, FacelatchError) else str(error)
