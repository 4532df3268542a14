"""Makes room for a sync on a full disk, as a withdrawal matters more than what is given up."""

import errno
from collections.abc import Callable, Collection
from typing import TypeVar

from msgspec.structs import replace

from facelatch.store.door_notes import DoorNotes
from facelatch.store.pack import keep_only
from facelatch.store.site_copies import SiteCopies
from facelatch.store.unit import Storage

T = TypeVar("T")


def with_room(storage: Storage, known_updates: Collection[str], work: Callable[[], T]) -> T:
    """Try `work` again after each thing that is given up, the least useful first.

    `known_updates` are those that the site knows of, so that it does not need their copies back.
    """
    notes = DoorNotes(storage.folder)
    for give_up_something in (
        notes.lend_reserve,
        lambda: SiteCopies(storage.folder).drop(known_updates),
        lambda: _drop_the_pack_before(storage),
    ):
        try:
            return work()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
        give_up_something()
    return work()


def _drop_the_pack_before(storage: Storage) -> None:
    if (state := storage.installed_if_whole()) and state.packs.current:
        keep_only(storage.models, [state.packs.current])
        storage.commit(replace(state, packs=replace(state.packs, previous=None)))
