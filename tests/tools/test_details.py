from datetime import date

import openpyxl
import pytest

from facelatch.errors import FacelatchError
from facelatch_tools.site.spreadsheet import import_details
from facelatch_tools.site.wording import person_row

EXPECTED = {"doors": ["Front"], "hours": "Mon-Fri 08:00-18:00", "end": "2027-03-31"}


def details(office):
    shown = person_row(office.site.people.one("Collins"), office.doors.names())
    return {field: shown[field] for field in EXPECTED}


def imported(office, content):
    (office.folder / "sheet.csv").write_bytes(content)
    return import_details(office.site, office.folder / "sheet.csv")


@pytest.mark.parametrize(
    "content",
    [
        b"name,doors,hours,end\nCollins,Front,Mon-Fri 08:00-18:00,2027-03-31\n",
        b"\xef\xbb\xbfStaff, 2027\r\n\r\nEnd Date;Name;Door;Hours;Email\r\n"
        b"31.03.2027; collins ;front;weekdays 8am-6pm;\r\n;;;;\r\n",
        b'Name\tDoors\tHours\tEnd\n"Collins"\tFront\tMon-Fri 08:00-18:00\t3/31/2027',
    ],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(office, content):
    imported(office, content)
    assert details(office) == EXPECTED


def test_xlsx_is_read_with_its_own_dates(office):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    sheet.append(["Name", "Doors", "Hours", "End", "Suspended"])
    sheet.append(["Collins", "Front", "Mon-Fri 08:00-18:00", date(2027, 3, 31), True])
    book.save(office.folder / "sheet.xlsx")
    import_details(office.site, office.folder / "sheet.xlsx")
    assert (details(office), office.site.people.one("Collins").suspended) == (EXPECTED, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name,end\nCollins,01/02/2027", "row 2.*more than one date"),
        (b"name,end\nCollins,March 2027", "more than one date"),
        (b"name,end\nCollins,2027-03-31\nNobody,2027-03-31", "row 3: Nobody is enrolled"),
        (b"name,end\nCollins,2027-03-31\ncollins,2028-03-31", "twice"),
        (b"name,end dat\nCollins,2027-03-31", "Is it end_date"),
        (b"name,doors\nCollins,Front,Back", "more cells"),
        (b"name,doors\nCollins,Side", "no door named Side"),
        (b"name,start,end\nCollins,2027-05-01,2027-03-31", "end before they start"),
        (b"name,suspended\nCollins,maybe", "not yes or no"),
        ("name,consent\nCollins,Müller".encode("cp1252"), "UTF-8"),
        (b"Collins,2027-03-31", "no row of column titles"),
    ],
)
def test_one_unclear_cell_stops_the_whole_sheet(office, content, cause):
    with pytest.raises(FacelatchError, match=cause):
        imported(office, content)
    assert set(details(office).values()) == {None}


def test_new_photos_keep_a_persons_details(office):
    office.edit("Collins", end="2027-03-31")
    office.enrol("Collins")
    assert details(office)["end"] == "2027-03-31"


def test_a_later_door_of_a_removed_doors_name_does_not_inherit_its_people(office):
    office.edit("Collins", doors="Front")
    office.doors.remove("Front")
    office.doors.add("Front", "UTC")
    assert details(office)["doors"] == []
