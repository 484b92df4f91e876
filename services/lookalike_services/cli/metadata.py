"""`lookalike metadata`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike import MetadataFile, MetadataReport
from lookalike_services.cli.options import CollectionName, Json, Server, opened, parse_value
from lookalike_services.cli.output import note, print_json, print_table, say

app = typer.Typer(help="Read and change images' metadata.", no_args_is_help=True)


@app.command()
def load(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or JSON Lines.")],
    id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that names the images.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Keep this column as text.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Such as cp1252, if it is not Unicode.")
    ] = None,
    decimal_comma: Annotated[
        bool | None, typer.Option("--decimal-comma/--decimal-point", help="How to read 1,234.")
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2019.")
    ] = None,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Give each image the values of its row. An empty cell removes a value."""
    source = MetadataFile(
        file,
        id_column=id_column,
        text_columns=text or (),
        encoding=encoding,
        decimal_comma=decimal_comma,
        day_first=day_first,
    )
    with opened(server, collection) as photos:
        report = photos.load_metadata(source)
    if as_json:
        print_json(asdict(report))
    else:
        print_metadata_report(report)


@app.command("set")
def set_values(
    id: Annotated[str, typer.Argument(metavar="ID")],
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help="KEY= removes it.")],
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Change some of one image's values."""
    if not all("=" in pair for pair in pairs):
        raise typer.BadParameter("give values as shop=oslo")
    texts = dict(pair.split("=", 1) for pair in pairs)
    values = {key: parse_value(key, text) for key, text in texts.items() if text}
    with opened(server, collection) as photos:
        photos.update(id, values, remove_keys=texts.keys() - values.keys())
        if as_json:
            print_json(photos.get(id).metadata)


@app.command()
def show(
    id: Annotated[str, typer.Argument(metavar="ID")],
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Print one image's values."""
    with opened(server, collection) as photos:
        metadata = photos.get(id).metadata
    if as_json:
        print_json(metadata)
    else:
        print_table(["key", "value"], [[key, repr(value)] for key, value in metadata.items()])


def print_metadata_report(report: MetadataReport) -> None:
    for failure in report.failed:
        note(f"Not used: {failure.id}: {failure.message}")
    for remark in report.remarks:
        note(f"Note: {remark}")
    say(f"Metadata: {report.updated:,} images updated, {report.unchanged:,} unchanged.")
    if report.types:
        say("Keys: " + ", ".join(f"{key} ({kind})" for key, kind in report.types.items()))
