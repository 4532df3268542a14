"""An administrator with scripted faces, a site, its units and a stick, all worked by commands."""

import contextlib
import io
import shutil

from facelatch.errors import FacelatchError
from scripted_site import command_named, facelatch, ways_in, write_scripted_pack

CARD, OTHER_CARD, PIN = 100_001, 100_002, "80417326"


class Desk:
    def __init__(self, folder, doors=("Front",)):
        self.folder, self.site, self.stick = folder, folder / "site", folder / "stick"
        self.units, self.codes, self.made = {}, {}, 0
        self.stick.mkdir(exist_ok=True)
        self.does("init")
        for person in "Ann", "Bob":
            self.enrols(person, f"{person} 0")
        for door in doors:
            self.new_code(door, "--timezone", "UTC")
        self.trip()

    def new_path(self):
        self.made += 1
        return self.folder / str(self.made)

    def does(self, *command):
        rows = facelatch(*command, "--site", self.site)
        assert rows is not None, self.refusal(*command)
        return rows

    def refusal(self, name, *arguments):
        """None if the command works."""
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                given = [*map(str, arguments), "--site", str(self.site)]
                command_named(name).main(given, standalone_mode=False)
            except FacelatchError as error:
                return str(error)
        return None

    def enrols(self, person, photo, *options):
        (file := self.new_path()).write_text(photo)
        return self.does("enroll", person, file, *options)

    def pack(self, **how):
        return write_scripted_pack(self.new_path(), **how)

    def new_code(self, door, *options):
        self.codes[door] = self.does("doors", "add", door, *options)[0]["code"]
        self.units.setdefault(door, self.new_path())

    def trip(self, *doors):
        """To these doors, or to all. Return each door's status."""
        self.does("stick", "write", self.stick)
        for door in doors or self.units:
            state = "--state", self.units[door]
            facelatch("unit", "pair", self.stick, "--code", self.codes[door], *state)
            facelatch("unit", "sync", self.stick, *state)
        return {row["door"]: row for row in self.does("stick", "read", self.stick)}

    def back_up(self):
        self.does("backup", self.folder / "backup")

    def restore(self):
        """The laptop and the stick are lost."""
        shutil.rmtree(self.site)
        self.stick = self.new_path()
        self.stick.mkdir()
        return self.does("restore", self.folder / "backup")

    def opens(self, door="Front"):
        """Each person who gets in there, with what."""
        found = ways_in(self.units[door], (CARD, OTHER_CARD), (PIN,))
        return {(way.person, way.by) for way in found if way.person}

    def person(self, who):
        return next(row for row in self.does("people") if row["person"] == who)

    def why(self, who, *options):
        return self.does("why", who, "--door", "Front", *options)[0]
