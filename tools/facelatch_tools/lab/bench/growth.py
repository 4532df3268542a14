"""How the cost of everyday work grows with a site's log, and with its people."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path
from statistics import median

from facelatch.errors import FacelatchError
from facelatch.maintenance.stick_sync import sync_stick
from facelatch.store.audit import AuditLog, Entry
from facelatch.store.pack import Pack
from facelatch.store.unit_logs import DAY_S, ENTRIES_A_TRIP, record
from facelatch_tools.lab.bench.sticks import PASSPHRASE, stocked_site
from facelatch_tools.lab.tables import Row
from facelatch_tools.site.log.searching import Search, site_rows, unit_rows
from facelatch_tools.site.opening import unlock_site
from facelatch_tools.site.people.enrolment import Answers, Enrolment, sources_for_one_person
from facelatch_tools.site.people.photos import visible_entries
from facelatch_tools.site.records import Moment
from facelatch_tools.site.sync.stick_sync import StickSync

IMPORTED = 20
_ENTRIES_A_DAY = 1000
_PEOPLE, _PAGE, _ROUNDS = 100, 200, 15


def logs(pack: Pack, sizes: Iterable[int]) -> Iterator[Row]:
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            yield _measure_log(pack, size, Path(scratch))


def imports(pack: Pack, root: Path, sizes: Iterable[int]) -> Iterator[Row]:
    """The time includes reading everyone who is enrolled, but not stretching the passphrase."""
    folders = list(islice((entry for entry in visible_entries(root) if entry.is_dir()), IMPORTED))
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            with stocked_site(pack, size, Path(scratch)):
                pass
            with unlock_site(Path(scratch), PASSPHRASE) as site:
                enrolment, start_s = Enrolment(site, pack), time.process_time()
                for folder in folders:
                    photos = enrolment.read(sources_for_one_person([folder]), lambda *_: None)
                    with suppress(FacelatchError):
                        enrolment.enrol(folder.name, photos, Answers(True, True))
                cpu_s, imported = time.process_time() - start_s, len(site.people.all()) - size
        yield {"people": size, "imported": imported, "cpu_s": cpu_s}


def _measure_log(pack: Pack, size: int, folder: Path) -> Row:
    with stocked_site(pack, _PEOPLE, folder) as (site, storage):
        people, now_s = [person.id for person in site.people.all()], time.time()

        def visits(count: int, every_s: float, until_s: float) -> list[Entry]:
            times = (until_s - (count - number) * every_s for number in range(count))
            return [Entry(t, True, "granted", people[int(t) % _PEOPLE], "score=0.8") for t in times]

        def trip() -> None:
            record(storage.folder, visits(_PAGE, 0.001, time.time()))
            StickSync(site, folder).write()
            sync_stick(storage, folder)
            StickSync(site, folder).read()

        record(storage.folder, visits(size, DAY_S / _ENTRIES_A_DAY, now_s))
        for _ in range(size // ENTRIES_A_TRIP + 1):
            trip()
        day = Moment(date.fromtimestamp(now_s - size / _ENTRIES_A_DAY * DAY_S / 2))
        a_day, latest = Search(since=day, until=day), Search(last=_PAGE)
        with AuditLog(storage.folder) as log:
            work: dict[str, Callable[[], object]] = {
                "a_day_ms": lambda: list(site_rows(site, a_day)),
                "latest_page_ms": lambda: list(site_rows(site, latest)),
                "a_day_at_the_unit_ms": lambda: list(unit_rows(storage, log, a_day)),
                "write_sync_read_ms": trip,
            }
            row: Row = {"entries": size, "in_that_day": len(list(site_rows(site, a_day)))}
            return row | {
                name: median(_ms(one) for _ in range(_ROUNDS)) for name, one in work.items()
            }


def _ms(work: Callable[[], object]) -> float:
    start_s = time.process_time()
    work()
    return (time.process_time() - start_s) * 1000
