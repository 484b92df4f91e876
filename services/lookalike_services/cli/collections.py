"""`lookalike status`, `collections`, `export` and `import`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lookalike import Client, LookalikeError
from lookalike_services.cli.options import CollectionName, Json, Server, Yes, opened
from lookalike_services.cli.output import (
    as_plain,
    confirm,
    counted,
    note,
    print_json,
    print_table,
    say,
)
from lookalike_services.cli.progress import progress_bar

app = typer.Typer(help="List and delete collections.")


@app.callback(invoke_without_command=True)
def collections(context: typer.Context, as_json: Json = False, server: Server = None) -> None:
    if context.invoked_subcommand is None:
        list_collections(as_json, server)
    elif as_json or server != (os.environ.get("LOOKALIKE_SERVER") or None):
        # Ignored, --server would leave `delete` to act on another server.
        raise typer.BadParameter(f"put options after `{context.invoked_subcommand}`")


@app.command("list")
def list_collections(as_json: Json = False, server: Server = None) -> None:
    """List the collections."""
    with Client(server) as client:
        found = client.collections()
    if as_json:
        print_json({"collections": [as_plain(each) for each in found]})
    elif found:
        rows = [[each.name, each.profile, each.image_count] for each in found]
        print_table(["name", "profile", "images"], rows)
    else:
        note("There are no collections yet. Make one with `lookalike index FOLDER`.")


@app.command()
def delete(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    yes: Yes = False,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """Delete a collection with its metadata and concepts. No file is touched."""
    with Client(server) as client:
        images = counted(client.collection(name).info().image_count, "image")
        if not yes:
            confirm(f"Delete the collection {name!r}, with {images} and its concepts?")
        client.delete_collection(name)
    if as_json:
        print_json({"deleted": name})
    else:
        say(f"Deleted the collection {name!r}.")


def status(
    as_json: Json = False, collection: CollectionName = "default", server: Server = None
) -> None:
    """Show which services answer, and what each classifier has left to do."""
    with Client(server) as client:
        try:
            report = client.status(collection)
        except LookalikeError as error:
            if error.reason != "COLLECTION_NOT_FOUND" or collection != "default":
                raise
            report = client.status()
    down = [service.name for service in report.services if not service.ready]
    if as_json:
        print_json(as_plain(report))
    else:
        health = f"no answer from {', '.join(down)}" if down else "all services answer"
        say(f"Lookalike {report.version} at {client.connection.server}: {health}.")
        if report.HasField("collection"):
            images = counted(report.collection.image_count, "image")
            say(f"Collection {collection!r}: {images}, profile {report.collection.profile}.")
        rows = [[each.name, each.layers, each.missing] for each in report.classifiers]
        print_table(["classifier", "layers", "images left"], rows)
    if down:
        raise typer.Exit(1)


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)],
    yes: Yes = False,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Write a whole collection, with its concepts, to one file."""
    if (exists := file.exists()) and not yes:
        confirm(f"Overwrite {file}?")
    with opened(server, collection) as photos, progress_bar("Exporting") as progress:
        count = photos.export(file, overwrite=exists, progress=progress)
    if as_json:
        print_json({"collection": collection, "images": count})
    else:
        say(f"Exported {counted(count, 'image')} to {file}.")


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the place of a collection of that name.")
    ] = False,
    as_json: Json = False,
    collection: Annotated[
        str, typer.Option("--collection", "-c", metavar="NAME", help="Default: as exported.")
    ] = "",
    server: Server = None,
) -> None:
    """Build a collection from an exported file."""
    with Client(server) as client, progress_bar("Importing") as progress:
        info = client.import_collection(file, collection, replace=replace, progress=progress).info()
    if as_json:
        print_json({"collection": info.name, "images": info.image_count})
    else:
        say(f"Imported {counted(info.image_count, 'image')} as {info.name!r}.")
