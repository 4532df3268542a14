"""`facelatch models`."""

import click

from facelatch.cli.output import json_option, result
from facelatch_tools.packs.build import cached_pack
from facelatch_tools.packs.recipe import default_recipe
from facelatch_tools.packs.sources import Sources


@click.group(epilog="Example: facelatch models fetch")
def models() -> None:
    """Get the models."""


@models.command(epilog="Example: FACELATCH_MODELS=~/Downloads facelatch models fetch")
@json_option
def fetch(as_json: bool) -> None:
    """Get each model from its makers or from FACELATCH_MODELS, check it, and build the pack.

    Other commands do this when they first need to. Run it ahead of time to work offline.
    """
    recipe = default_recipe()
    pack = cached_pack(recipe, Sources.usual())
    for name, source in recipe.sources.items():
        row = {"file": name, "sha256": source.sha256, "licence": source.licence}
        result(row, f"{name}: {source.credit} ({source.licence})", as_json=as_json)
    result({"pack": str(pack.folder)}, f"The pack is in {pack.folder}", as_json=as_json)
