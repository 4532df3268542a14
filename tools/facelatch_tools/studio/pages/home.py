"""What needs attention, and the first steps for a new site."""

from flask import Blueprint, render_template

from facelatch_tools.site import attention
from facelatch_tools.site.log.searching import Search, site_rows
from facelatch_tools.site.people.photo_needs import pack_warning, photo_needs
from facelatch_tools.site.sync.status import door_statuses
from facelatch_tools.studio.replies import open_site

pages = Blueprint("home", __name__)


@pages.get("/")
def home() -> str:
    site = open_site()
    statuses = door_statuses(site)
    return render_template(
        "home.html",
        statuses=statuses,
        people=len(site.people.ids()),
        written=any(unit.counter for unit in site.doors.units()),
        paired=any(status.paired for status in statuses),
        awaited=site.editor.awaited_doors(),
        doorless=sum(person.has_no_doors for person in site.people.all()),
        missing=sum(person.is_missing_but_admitted for person in site.people.all()),
        ending=attention.ending_soon(site),
        photo_needs={id_: (site.people.label(id_), why) for id_, why in photo_needs(site).items()},
        pack_warning=pack_warning(site),
        backup=attention.backup_warning(site),
        latest=list(site_rows(site, Search(last=8, visits=True)))[::-1],
    )
