"""Whom a door cannot recognise, and whom it recognises without checking their eyes."""

from collections.abc import Iterator

from facelatch.store.messages import Plan
from facelatch_tools.site.site import Site
from facelatch_tools.site.sync.updates import pack_for
from facelatch_tools.site.unit_records import UnitRecord
from facelatch_tools.site.wording import listed


def face_problems(site: Site, unit: UnitRecord, plan: Plan) -> Iterator[str]:
    pack, report = pack_for(site.settings, unit), unit.report
    if pack is None or not any(member.templates for member in plan.members):
        return
    if names := _without(site, plan, pack.embedder_tag, photos_will_do=True):
        yield f"It cannot recognise {names} with this pack. Enrol photos of them."
    if report and report.pack_id is None:
        yield "It has no pack, so it lets nobody in by face."
    elif report and pack.painted_tag and report.painted_tag is None:
        yield (
            "Until it is on the site's pack, it does not check whose eyes blink, so a moulded "
            "print could get in there."
        )
    elif tag := report.painted_tag if report else pack.painted_tag:
        packs = site.settings.pack, site.settings.previous_pack
        can_be_made = tag in (each.painted_tag for each in packs if each)
        if names := _without(site, plan, tag, photos_will_do=can_be_made):
            cure = "Enrol photos of them." if can_be_made else "Give the site that door's pack."
            yield f"It cannot check the eyes of {names}, so a moulded print could get in. {cure}"


def _without(site: Site, plan: Plan, tag: str, *, photos_will_do: bool) -> str:
    """Those who have a face but no template with this tag, and will get none at the next sync."""
    lacking = (m.id for m in plan.members if m.templates and tag not in m.templates)
    people = filter(None, map(site.people.get, lacking))
    return listed(
        sorted(site.people.label(p.id) for p in people if not (photos_will_do and p.face.photos))
    )
