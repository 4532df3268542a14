"""Makes backups, and changes the passphrase that they open with."""

import time
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from facelatch.errors import FacelatchError
from facelatch.store.envelopes import Keys
from facelatch_tools.site.site import Site
from facelatch_tools.site.wording import listed

_DATED = "????-??-??-??????-??????.backup"


def back_up(site: Site, file: Path) -> list[str]:
    """Return any warnings."""
    require_free(file)
    damaged = site.vault.copy_to(file)
    with site.transaction():
        site.store_settings(replace(site.settings, backed_up_s=time.time()))
        site.log.note("backup")
    return (
        ["Part of the log is damaged, here and in the backup. The rest is whole."]
        if damaged
        else []
    )


def dated_name() -> str:
    return f"{datetime.now():%Y-%m-%d-%H%M%S-%f}.backup"


def change_passphrase(site: Site, passphrase: str, backup_file: Path) -> list[str]:
    """Each door stops obeying the old keys at its next sync, and so every older backup as well.

    Whoever had the old passphrase could read what answers for Home Assistant's codes, so those end.
    """
    warnings = []

    def retire_keys() -> None:
        site.store_settings(replace(site.settings, keys=(*site.settings.keys, Keys.generate())))
        site.log.note("setting", "it has a new passphrase and new keys")
        if doors := site.doors.end_home_codes():
            warnings.append(
                f"Home Assistant's code ends at the next sync of {listed(doors)}. Make a new one."
            )

    require_free(backup_file)
    backup_file.touch(mode=0o600)  # to find out now if it cannot be written
    try:
        site.vault.change_passphrase(passphrase, retire_keys)
    finally:
        backup_file.unlink()
    try:
        return warnings + back_up(site, backup_file)
    except (FacelatchError, OSError) as error:
        raise FacelatchError(
            f"The passphrase was changed, but no backup was made ({error}). Make one now."
        ) from error


def require_free(file: Path) -> None:
    if file.exists():
        raise FacelatchError(f"{file} already exists. Choose a new name.")


def renew_own_backups(site: Site) -> None:
    """After an erasure, for the copies that Facelatch itself has left in the site's folder."""
    for file in site.vault.folder.glob(f"replaced-{_DATED}"):
        file.unlink()
    if old := list(site.vault.folder.glob(_DATED)):
        site.vault.copy_to(fresh := site.vault.folder / dated_name())
        fresh.replace(max(old))
        for file in sorted(old)[:-1]:
            file.unlink()
