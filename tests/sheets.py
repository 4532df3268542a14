"""Makes sheets, and imports them without a command."""

import io
import re
import zipfile
from functools import partial

import openpyxl

from facelatch.errors import FacelatchError
from facelatch_tools.site.imports.answers import Topic, parse_answer
from facelatch_tools.site.imports.applying import apply
from facelatch_tools.site.imports.gathering import Source
from facelatch_tools.site.imports.photo_files import photos_in
from facelatch_tools.site.imports.planning import make_plan


def plan_of(site, content, *answers, photos=None, only_details=False):
    """Each answer is as it would be typed, like "--missing keep"."""
    content = content.encode() if isinstance(content, str) else content
    source, given = Source(content and ("The file", content), only_details=only_details), {}
    if photos:
        source.list_photos = partial(photos_in, photos)
    for flag, _, text in (answer.partition(" ") for answer in answers):
        given |= parse_answer(next(topic for topic in Topic if topic.flag == flag), text)
    return make_plan(site, source, given)


def import_into(site, content, *answers, dry_run=False, **options):
    plan = plan_of(site, content, *answers, **options)
    if not plan.is_ready:
        raise FacelatchError("\n".join([*plan.problems, *(q.text for q in plan.open_questions)]))
    if not dry_run:
        apply(site, plan)
    return plan


def workbook(prepare=None, edit_xml=None, **tabs):
    """`prepare` is given the last tab."""
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if prepare:
        prepare(sheet)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(*edit_xml, old.read(name)) if edit_xml else old.read(name))
    return edited.getvalue()
