"""`lookalike index`."""

import re
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lookalike import Client, Collection, IndexReport, LookalikeError
from lookalike_services.cli.metadata import print_metadata_report
from lookalike_services.cli.options import CollectionName, Json, Server, Yes
from lookalike_services.cli.output import confirm, counted, note, print_json, say
from lookalike_services.cli.progress import progress_bar


def index(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, metavar="FOLDER")],
    profile: Annotated[
        str | None,
        typer.Option(help="classic, visual or text. A collection can move to the right."),
    ] = None,
    prefix: Annotated[
        str | None, typer.Option(help="Stands before each id, to keep several folders apart.")
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="CSV or JSON Lines, a row for each image.")
    ] = None,
    keep_missing: Annotated[
        bool, typer.Option("--keep-missing", help="Keep the images whose files are gone.")
    ] = False,
    share: Annotated[
        str, typer.Option(metavar="I/N", help="Do only share I, from 0, of N that run together.")
    ] = "0/1",
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if any file or row failed.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Make a collection mirror a folder: add, update, rename and drop images."""
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", share)):
        raise typer.BadParameter("give it as 0/4", param_hint="--share")
    started = time.monotonic()
    with Client(server) as client:
        run = partial(
            open_for_indexing(client, collection, profile).index,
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
    if strict and (report.failed or (report.metadata and report.metadata.failed)):
        raise typer.Exit(1)


def open_for_indexing(client: Client, name: str, profile: str | None) -> Collection:
    collection = client.create_collection(name, profile, exist_ok=True)
    if profile:
        collection.set_profile(profile)
    return collection


def print_index_report(report: IndexReport, seconds: float) -> None:
    for failure in report.failed:
        note(f"Failed: {failure.id}: {failure.message}")
    if report.skipped:
        most_first = sorted(report.skipped.items(), key=lambda item: -item[1])
        kinds = ", ".join(f"{count:,} {kind or 'with no extension'}" for kind, count in most_first)
        note(f"Skipped {counted(sum(report.skipped.values()), 'file')} of other kinds: {kinds}")
    counts = {name: value for name, value in vars(report).items() if isinstance(value, int)}
    done = [f"{n:,} {name}" for name, n in (counts | {"failed": len(report.failed)}).items() if n]
    say(f"Images: {', '.join(done)}, in {seconds:.1f} s." if done else "Found no pictures there.")
    if report.metadata:
        print_metadata_report(report.metadata)
