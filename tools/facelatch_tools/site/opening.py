"""Makes, unlocks, backs up and restores a site, which is one sealed file."""

import tempfile
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.envelopes import Keys
from facelatch_tools.site.records import Settings
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync import local_door
from facelatch_tools.site.sync.recovery import ask_every_unit, merge_copy, open_copy, seal_copy
from facelatch_tools.site.upgrades.format_1 import upgrade_from_format_1
from facelatch_tools.site.vault import COPY, FORMAT, DamagedRecordError, Vault

SITE_FILE = "site.db"


def site_exists(folder: Path) -> bool:
    return Vault.exists(folder / SITE_FILE)


def create_site(folder: Path, passphrase: str) -> None:
    Vault.create(_claim(folder), passphrase, {"settings": Settings((Keys.generate(),))})


def unlock_site(folder: Path, passphrase: str) -> Site:
    site = Site(vault := Vault(folder / SITE_FILE, passphrase))
    try:
        if vault.format < FORMAT or vault.ids(COPY):
            with vault.transaction():
                _catch_up(site)
        site.delete_old_log_entries()
        local_door.follow_changes(site)
        local_door.catch_up(site)
    except BaseException:
        vault.close()
        raise
    return site


def for_another_thread(site: Site) -> Site:
    local_door.follow_changes(other := Site(site.vault.for_another_thread()))
    return other


def back_up(site: Site, file: Path) -> list[str]:
    """Return any warnings."""
    require_free(file)
    damaged = site.vault.copy_to(file)
    with site.vault.transaction():
        site.store_settings(replace(site.settings, backed_up_s=time.time()))
        site.log.note("backup")
    return ["Part of the log is damaged, here and in the backup. The rest is whole."] * bool(
        damaged
    )


def restore(file: Path, folder: Path, passphrase: str) -> Site:
    """Never over an existing site, whose later changes would be lost."""
    target = _claim(folder)
    with closing(Vault(file, passphrase)) as backup:
        backup.copy_to(target)
    return unlock_site(folder, passphrase)


def restore_over(file: Path, folder: Path, passphrase: str, current: Site | None) -> None:
    """For a site that is damaged. Its file is kept beside the new one, and `current` is closed.

    Whatever can still be read of it is recovered, so that no withdrawal is undone.
    """
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with restore(file, Path(scratch), passphrase) as site, site.vault.transaction():
            if current and current.settings.keys != site.settings.keys:
                raise FacelatchError(
                    "That backup is of another site, or from before the passphrase was changed. "
                    "Choose a later one."
                )
            with suppress(DamagedRecordError):
                if current and (copy := open_copy(seal_copy(current), site.settings.keys)):
                    merge_copy(site, copy)
        if current:
            current.vault.close()
        if site_exists(folder):
            (folder / SITE_FILE).rename(folder / f"replaced-{dated_name()}")
        Path(scratch, SITE_FILE).replace(folder / SITE_FILE)


def dated_name() -> str:
    return f"{datetime.now():%Y-%m-%d-%H%M%S-%f}.backup"


def change_passphrase(site: Site, passphrase: str, backup_file: Path) -> list[str]:
    """Each door stops obeying the old keys at its next sync, and so every older backup as well."""

    def retire_keys() -> None:
        site.store_settings(replace(site.settings, keys=(*site.settings.keys, Keys.generate())))
        site.log.note("setting", "it has a new passphrase and new keys")

    require_free(backup_file)
    backup_file.touch(mode=0o600)  # to find out now if it cannot be written
    try:
        site.vault.change_passphrase(passphrase, retire_keys)
    finally:
        backup_file.unlink()
    try:
        return back_up(site, backup_file)
    except (FacelatchError, OSError) as error:
        raise FacelatchError(
            f"The passphrase was changed, but no backup was made ({error}). Make one now."
        ) from error


def require_free(file: Path) -> None:
    if file.exists():
        raise FacelatchError(f"{file} already exists. Choose a new name.")


def _catch_up(site: Site) -> None:
    if site.vault.format < FORMAT:
        upgrade_from_format_1(site)
    if site.vault.ids(COPY):
        site.vault.delete(COPY, COPY)
        site.log.note("restored")
        ask_every_unit(site, again=True)


def _claim(folder: Path) -> Path:
    """Ready a folder for a new site, and return where its file goes."""
    if site_exists(folder):
        raise FacelatchError(f"{folder} is already a site. Choose another folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / SITE_FILE
