"""`lookalike reverse`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from lookalike import Collection, LookalikeError, ReverseHit
from lookalike.reverse import MOST_HITS
from lookalike_services.cli.options import (
    PATH,
    format_option,
    json_option,
    parse_filters,
    pass_collection,
    where_option,
)
from lookalike_services.cli.output import Format, confirm, note, print_json, print_records
from lookalike_services.cli.progress import progress_bar

COLUMNS = ["strength", "mirrored", "rotation", "query_region", "image_region", "id", "path"]


@click.command
@click.argument("image", type=PATH, help="The picture to look for.")
@where_option
@click.option("--limit", "-n", default=MOST_HITS, help=f"At most {MOST_HITS}.")
@click.option("--yes", "-y", is_flag=True, help="Add the keypoints feature without asking.")
@format_option
@json_option
@pass_collection
def reverse(
    photos: Collection,
    image: Path,
    where: Sequence[str],
    limit: int,
    yes: bool,
    format: Format,
    as_json: bool,
) -> None:
    """Find where a picture appears: cropped, mirrored, turned, or inside another."""
    search = partial(photos.reverse_search, image, where=parse_filters(where), limit=limit)
    try:
        result = search()
    except LookalikeError as error:
        if error.reason != "FEATURE_MISSING" or not (yes or sys.stdin.isatty()):
            raise
        if not yes:
            note(str(error))
            confirm("Add it now?")
        with progress_bar("Building") as progress:
            photos.add_feature("keypoints", progress=progress)
        result = search()
    if as_json:
        print_json(asdict(result))
        return
    as_record = _readable if format in (Format.table, Format.csv) else asdict
    print_records([as_record(hit) for hit in result.hits], format, COLUMNS)
    if result.more:
        note(f"These are the strongest {len(result.hits)}. There are more; --where narrows them.")
    elif not result.hits:
        note("The picture was not found in any image.")


def _readable(hit: ReverseHit) -> dict[str, object]:
    return asdict(hit) | {
        "mirrored": "yes" if hit.mirrored else "no",
        "rotation": round(hit.rotation),
        "query_region": ",".join(map(str, hit.query_region)),
        "image_region": ",".join(map(str, hit.image_region)),
    }
