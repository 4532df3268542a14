"""A backup is the site's one sealed file, copied whole."""

import tempfile
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch_tools.site.doors import Doors
from facelatch_tools.site.site import SITE_FILE, Site
from facelatch_tools.site.vault import Vault


def back_up(site: Site, file: Path) -> None:
    if file.exists():
        raise FacelatchError(f"{file} already exists. Choose a new name.")
    site.vault.copy_to(file)


def restore(file: Path, folder: Path, passphrase: str) -> None:
    """Never over an existing site, whose later removals would be lost."""
    target = Site.claim(folder)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with closing(Vault(file, passphrase)) as backup:
            backup.copy_to(Path(scratch) / SITE_FILE)
        with Site(Path(scratch), passphrase) as site, site.vault.transaction():
            doors = Doors(site)
            for door in doors.all():
                doors.store(replace(door, standing_is_stale=True))
        (Path(scratch) / SITE_FILE).rename(target)
