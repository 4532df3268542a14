"""Lists the photos in a folder or a zip file, and tells whose each is by what it is called."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import FileIO
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.rows import Row, Sheet
from facelatch_tools.site.names import in_any_order, without_zeros, words_of
from facelatch_tools.site.people.enrolment import find_sources
from facelatch_tools.site.people.photos import MAX_BYTES, is_clutter, visible_entries
from facelatch_tools.site.people.portraits import PhotoError
from facelatch_tools.site.wording import listed

MAX_FILES = 200_000
_COUNTER = re.compile(r"(?:[ _-]+|[ _-]*\()\d{1,2}\)?$")
_SHEETS = (".csv", ".xlsx", ".xls", ".txt")


@dataclass(frozen=True)
class PhotoFile:
    path: PurePosixPath
    """Inside the folder or the zip file."""
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        try:
            with self.open() as file:
                data = file.read(MAX_BYTES + 1)
        except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise PhotoError("it cannot be read; copy it again, with no password") from error
        if len(data) > MAX_BYTES:
            raise PhotoError(f"it is over {MAX_BYTES // 10**6} MB; save a smaller copy")
        return data

    @property
    def labels(self) -> list[str]:
        """What may say whose it is: its folders, from the inside out, and then its own name."""
        return [*reversed(self.path.parts[:-1]), self.path.stem, _COUNTER.sub("", self.path.stem)]


@contextmanager
def photos_in(root: Path) -> Iterator[list[PhotoFile]]:
    if root.is_dir():
        paths = islice(find_sources(visible_entries(root)), MAX_FILES + 1)
        yield only_photos(
            PhotoFile(PurePosixPath(path.relative_to(root).as_posix()), partial(FileIO, path))
            for path in paths
            if path.is_file()
        )
    else:
        with root.open("rb") as file:
            yield photos_in_zip(root.name, file)


def photos_in_zip(name: str, file: IO[bytes]) -> list[PhotoFile]:
    """Nothing is unpacked to the disk."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError) as error:
        raise FacelatchError(f"{name} is not a folder or a sound zip file. Give one.") from error
    return only_photos(
        PhotoFile(PurePosixPath(_name_of(member)), partial(archive.open, member))
        for member in archive.infolist()
        if not member.is_dir()
    )


def only_photos(files: Iterable[PhotoFile]) -> list[PhotoFile]:
    if len(files := list(files)) > MAX_FILES:
        raise FacelatchError(f"That is over {MAX_FILES:,} files. Give only the photos.")
    return [
        file
        for file in files
        if not any(map(is_clutter, file.path.parts)) and file.path.suffix.lower() not in _SHEETS
    ]


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and Python takes them for code page 437."""
    try:
        return member.filename.encode("cp437").decode().replace("\\", "/")
    except UnicodeError:
        return member.filename.replace("\\", "/")


class Owners:
    """The rows that a photo could belong to, by their place in the sheet."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], set[int]] = defaultdict(set)

    def add(self, row: int, name: str, number: str | None, photo: str | None) -> None:
        keys = [("name", " ".join(words_of(name))), ("reordered", in_any_order(name))]
        if number:
            keys += [("number", number.casefold()), ("short number", without_zeros(number))]
            keys += [("reordered", in_any_order(f"{number} {name}"))]
        if photo:
            keys += [("file", PurePosixPath(photo.replace("\\", "/")).name.casefold())]
        for key in keys:
            self._rows[key].add(row)

    def of(self, file: PhotoFile) -> set[int]:
        """In a folder that is nobody's, 1.jpg is likelier someone's first photo than number 1's.

        So a file's own name counts only at the top, or in the one folder that holds everything.
        """
        if rows := self._rows.get(("file", file.path.name.casefold())):
            return rows
        for label in file.labels[: None if len(file.path.parts) == 1 else -2]:
            if rows := self.called(label):
                return rows
        return set()

    def called(self, label: str) -> set[int]:
        keys = (
            ("number", label.casefold()),
            ("short number", without_zeros(label)),
            ("name", " ".join(words_of(label))),
            ("reordered", in_any_order(label)),
        )
        return next((self._rows[key] for key in keys if key[1] and key in self._rows), set())


def unwrapped(files: list[PhotoFile], is_someone: Callable[[str], bool]) -> list[PhotoFile]:
    """Leave out the folder that holds them all, as a zip file usually has one."""
    while files and len({file.path.parts[0] for file in files}) == 1:
        if len(files[0].path.parts) == 1 or is_someone(top := files[0].path.parts[0]):
            break
        files = [PhotoFile(file.path.relative_to(top), file.open) for file in files]
    return files


def sheet_of_names(files: list[PhotoFile], *, is_wrapped: bool) -> Sheet:
    """For photos that come with no sheet: a row for each folder.

    A zip file, or a folder from a browser, `is_wrapped`: one folder may hold everything.
    """
    depth = int(is_wrapped and len({file.path.parts[0] for file in files}) == 1)
    folders = (file.path.parts[depth] for file in files if len(file.path.parts) > depth + 1)
    names = list({in_any_order(name): name for name in folders}.values())
    sheet = Sheet([Row(name, "", {"name": name}) for name in names])
    if not names:
        sheet.problems.append("With no sheet, each person needs a folder of their own.")
    elif numbered := [name for name in names if name.isdecimal()]:
        sheet.problems.append(f"A sheet is needed to say who these are: {listed(numbered, 5)}.")
    return sheet
