"""`lookalike features`."""

import click

from lookalike import Collection
from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.cli.options import json_option, pass_collection
from lookalike_services.cli.output import print_json, print_table, say
from lookalike_services.cli.progress import progress_bar

COLUMNS = ["name", "version", "dimensions", "source", "state"]


@click.group("features")
def group() -> None:
    """Add, remove and list what a collection keeps of each image."""


@group.command("list")
@json_option
@pass_collection
def list_features(photos: Collection, as_json: bool) -> None:
    """List the collection's features."""
    rows = [_row(spec) for spec in photos.info().features]
    if as_json:
        print_json({"features": [dict(zip(COLUMNS, row, strict=True)) for row in rows]})
    else:
        print_table(COLUMNS, rows)


@group.command
@click.argument("name")
@json_option
@pass_collection
def add(photos: Collection, name: str, as_json: bool) -> None:
    """Build a feature, or its newest version, from the previews. Run it again to resume."""
    with progress_bar("Building") as progress:
        photos.add_feature(name, progress=progress)
    if as_json:
        print_json({"added": name})
    else:
        say(f"Every image of {photos.name!r} has {name}.")


@group.command
@click.argument("name")
@json_option
@pass_collection
def remove(photos: Collection, name: str, as_json: bool) -> None:
    """Drop a feature and free its memory."""
    with progress_bar("Removing") as progress:
        photos.remove_feature(name, progress=progress)
    if as_json:
        print_json({"removed": name})
    else:
        say(f"Removed {name} from {photos.name!r}.")


def _row(spec: FeatureSpec) -> list[str | int]:
    enums = FeatureSpec.Source.Name(spec.source), FeatureSpec.State.Name(spec.state)
    words = [each.partition("_")[2].lower().replace("_", "-") for each in enums]
    return [spec.name, spec.version, spec.dimensions, *words]
