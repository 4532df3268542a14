"""`facelatch calibrate`."""

from dataclasses import replace
from pathlib import Path

import click

from facelatch.cli.options import PATH
from facelatch.cli.output import json_option, result
from facelatch.store.files import write_whole
from facelatch.terminal import note
from facelatch_tools.cli.site import open_site, site_option
from facelatch_tools.site.people.calibration import calibration, raise_threshold, require_two_faces


@click.command(epilog="Example: facelatch calibrate --raise-to 0.65 --site office")
@click.option("--plot", type=PATH, default="calibration.png", show_default=True)
@click.option("--raise-to", type=float, help="A higher threshold. It cannot be lowered again.")
@site_option
@json_option
def calibrate(plot: Path, raise_to: float | None, site_folder: Path, as_json: bool) -> None:
    """Plot how far apart the site's own people are, and name those who look alike."""
    from facelatch_tools.report.plots import distances

    with open_site(site_folder) as site:
        require_two_faces(site)
        found = calibration(site, pack := site.pack())
        if raise_to is not None:
            raise_threshold(site, pack, found, raise_to)
            found = replace(found, threshold=raise_to)
            note("Each door takes the new threshold at its next sync.")
    write_whole(plot, distances(found))
    for pair, score in found.look_alikes.items():
        text = found.sentence_on(pair)
        result({"look_alikes": pair, "score": round(score, 3)}, text, as_json=as_json)
    own = [score for scores in found.own.values() for score in scores]
    reached = sum(score >= found.threshold for score in own)
    row = {"threshold": found.threshold, "photos": len(own), "reach_it": reached, "plot": str(plot)}
    members = f"{reached} of {len(own)} photos reach it against their person's other photos."
    text = f"The threshold is {found.threshold:.3g}. {members if own else 'Nobody has two photos.'}"
    result(row, f"{text} The plot is in {plot}", as_json=as_json)
