"""`lookalike index`."""

import re
import sys
import time
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from lookalike import Client, Collection, IndexReport, LookalikeError
from lookalike_services.cli.metadata import exit_if_no_row_matched, print_metadata_report
from lookalike_services.cli.options import (
    FOLDER,
    PATH,
    collection_option,
    json_option,
    preview_size_option,
    server_option,
    yes_option,
)
from lookalike_services.cli.output import confirm, counted, note, print_json, say
from lookalike_services.cli.progress import progress_bar

NAMED_IMAGES = 5


@click.command
@click.argument("folder", type=FOLDER)
@click.option("--profile", help="classic, visual or text. A collection can move to the right.")
@preview_size_option
@click.option("--prefix", help="Stands before each id, to keep several folders apart.")
@click.option(
    "--metadata", type=PATH, metavar="FILE", help="CSV or JSON Lines, a row for each image."
)
@click.option("--keep-missing", is_flag=True, help="Keep the images whose files are gone.")
@click.option(
    "--share", default="0/1", metavar="I/N", help="Do only share I, from 0, of N that run together."
)
@click.option("--strict", is_flag=True, help="Exit with 1 if any file or row failed.")
@yes_option
@json_option
@collection_option
@server_option
def index(
    folder: Path,
    profile: str | None,
    preview_size: int | None,
    prefix: str | None,
    metadata: Path | None,
    keep_missing: bool,
    share: str,
    strict: bool,
    yes: bool,
    as_json: bool,
    collection: str,
    server: str | None,
) -> None:
    """Make a collection mirror a folder: add, update, rename and drop images."""
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", share)):
        raise click.BadParameter("give it as 0/4", param_hint="--share")
    started = time.monotonic()
    with Client(server) as client:
        run = partial(
            open_for_indexing(client, collection, profile, preview_size).index,
            folder,
            prefix=prefix,
            metadata=metadata,
            keep_missing=keep_missing,
            share=(int(parts[1]), int(parts[2])),
        )
        try:
            with progress_bar("Indexing") as progress:
                report = run(allow_mass_removal=yes, progress=progress)
        except LookalikeError as error:
            if error.reason != "MASS_REMOVAL":
                raise
            confirm(f"{error}. Drop them from the collection?")
            with progress_bar("Indexing") as progress:
                report = run(allow_mass_removal=True, progress=progress)
    if as_json:
        print_json(asdict(report))
    else:
        print_index_report(report, time.monotonic() - started)
    exit_if_no_row_matched(report.metadata)
    if strict and (report.failed or (report.metadata and report.metadata.failed)):
        sys.exit(1)


def open_for_indexing(
    client: Client, name: str, profile: str | None, preview_size: int | None = None
) -> Collection:
    collection = client.create_collection(name, profile, exist_ok=True, preview_size=preview_size)
    if preview_size is not None:
        collection.set_preview_size(preview_size)
    if profile:
        # It warns of images with no preview, which indexing is about to send.
        with warnings.catch_warnings(action="ignore"), progress_bar("Building") as progress:
            collection.set_profile(profile, progress=progress)
    return collection


def print_index_report(report: IndexReport, seconds: float) -> None:
    for failure in report.failed:
        note(f"Failed: {failure.id}: {failure.message}")
    for remark in report.remarks:
        note(remark)
    if ids := report.set_aside:
        named = ", ".join(ids[:NAMED_IMAGES]) + (", ..." if len(ids) > NAMED_IMAGES else "")
        note(
            f"Set aside the metadata and marks of {counted(len(ids), 'image')}, now gone or "
            f"showing another picture: {named}. See `lookalike set-aside list`."
        )
    if report.skipped:
        most_first = sorted(report.skipped.items(), key=lambda item: -item[1])
        kinds = ", ".join(f"{count:,} {kind or 'with no extension'}" for kind, count in most_first)
        note(f"Skipped {counted(sum(report.skipped.values()), 'file')} of other kinds: {kinds}")
    counts = {name: value for name, value in vars(report).items() if isinstance(value, int)}
    done = [f"{n:,} {name}" for name, n in (counts | {"failed": len(report.failed)}).items() if n]
    say(f"Images: {', '.join(done)}, in {seconds:.1f} s." if done else "Found no pictures there.")
    if report.metadata:
        print_metadata_report(report.metadata)
