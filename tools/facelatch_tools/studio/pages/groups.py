"""Groups, schedules and holidays."""

from collections import Counter
from datetime import date

from flask import Blueprint, abort, render_template, request, url_for

from facelatch.errors import FacelatchError
from facelatch_tools.site.access.holidays import (
    MAX_CALENDAR_BYTES,
    calendar_holidays,
    parse_holidays,
    soon_and_later,
)
from facelatch_tools.site.access.schedules import remove_schedule, set_schedule
from facelatch_tools.site.wording import hours_in_words
from facelatch_tools.studio import week
from facelatch_tools.studio.pages.doors import who_could_still_get_in
from facelatch_tools.studio.replies import Reply, go, open_site, typed, uploaded

pages = Blueprint("groups", __name__)


@pages.get("/groups")
def groups() -> str:
    site = open_site()
    return render_template(
        "groups.html",
        groups=site.groups.all(),
        members=Counter(group for person in site.people.all() for group in person.groups),
        names=site.names(),
        schedules=site.groups.schedules(),
        holidays=soon_and_later(site.settings.holidays),
    )


@pages.post("/groups")
def add() -> Reply:
    return go(url_for(".group", id_=open_site().groups.get_or_add(typed("name")).id))


@pages.get("/groups/<id_>")
def group(id_: str) -> str:
    site = open_site()
    found, layout = (
        site.groups.one(id_ if id_ in site.groups.names() else abort(404)),
        site.layout(),
    )
    return render_template(
        "group.html",
        group=found,
        doors=site.doors.all(),
        words={door: hours_in_words(hours, site.names()) for door, hours in found.doors.items()},
        hours={door: layout.hours(hours) for door, hours in found.doors.items()},
        schedules=site.groups.schedules(),
        members=sum(id_ in person.groups for person in site.people.all()),
    )


@pages.post("/groups/<id_>")
def save(id_: str) -> Reply:
    site = open_site()
    with site.transaction():
        (old := site.groups.one(id_)).require_revision(typed("revision"), old.name)
        if typed("name") != old.name:
            site.groups.rename(id_, typed("name"))
        for door in site.doors.all():
            if door.id in request.form.getlist("doors"):
                hours = site.groups.read_hours(typed(f"hours-{door.id}"))
                if door.id not in old.doors or old.doors[door.id] != hours:
                    site.groups.give_door(id_, door, hours)
            elif door.id in old.doors:
                site.groups.take_door(id_, door)
    return go(url_for(".group", id_=id_), "Saved.", *who_could_still_get_in(site))


@pages.post("/groups/<id_>/remove")
def remove(id_: str) -> Reply:
    (site := open_site()).groups.remove(id_)
    return go(url_for(".groups"), "The group has been removed.", *who_could_still_get_in(site))


@pages.get("/schedules/<id_>")
def schedule(id_: str) -> str:
    found = None if id_ == "new" else open_site().groups.find_schedule(id_) or abort(404)
    return render_template("schedule.html", schedule=found)


@pages.post("/schedules/<id_>")
def save_schedule(id_: str) -> Reply:
    site, name = open_site(), id_
    with site.transaction():
        if id_ != "new":
            (old := site.groups.one_schedule(id_)).require_revision(typed("revision"), old.name)
        elif site.groups.find_schedule(name := typed("name")):
            raise FacelatchError(f"{name} is already a schedule. Choose another name.")
        set_schedule(site, name if id_ == "new" else old.name, typed("hours"))
    return go(url_for(".groups"), "Saved.", *who_could_still_get_in(site))


@pages.post("/schedules/<id_>/remove")
def drop_schedule(id_: str) -> Reply:
    remove_schedule(open_site(), id_)
    return go(url_for(".groups"), "The schedule has been removed.")


@pages.post("/holidays")
def holidays() -> Reply:
    site, days = open_site(), parse_holidays(typed("days")) if typed("days") else set[date]()
    for name, path in uploaded("calendar").items():
        with path.open("rb") as file:
            days |= calendar_holidays(name, file.read(MAX_CALENDAR_BYTES + 1))
    if not days:
        raise FacelatchError("Type some days, or choose a calendar file.")
    if "remove" in request.form:
        site.change_holidays(remove=days)
    else:
        site.change_holidays(add=days)
    return go(url_for(".groups"), "Saved.", *who_could_still_get_in(site))


@pages.post("/week")
def redraw() -> Reply:
    """Take some hours as text, and perhaps a change made by pointing. Give both forms back."""
    site, text, form = open_site(), typed("hours"), request.form
    hours = site.layout().hours(site.groups.read_hours(text or "never"))
    if "without" in form:
        text = week.without(hours, form["without"])
    elif "drawn" in form:
        first_day, last_day, start_min, end_min = map(int, form["drawn"].split())
        text = week.with_drawn(hours, range(first_day, last_day + 1), start_min, end_min)
    hours = site.layout().hours(site.groups.read_hours(text or "never"))
    return {"hours": text, "html": render_template("week.html", hours=hours)}, 200
