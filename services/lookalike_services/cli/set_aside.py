"""`lookalike set-aside`."""

import json
from dataclasses import asdict

import click

from lookalike import Collection
from lookalike_services.cli.options import json_option, pass_collection
from lookalike_services.cli.output import note, print_json, print_table, say


@click.group("set-aside")
def group() -> None:
    """List or restore the metadata and marks of pictures whose files have gone."""


@group.command("list")
@json_option
@pass_collection
def list_(collection: Collection, as_json: bool) -> None:
    """Show what waits for its picture to return, and until when."""
    entries = collection.set_aside()
    if as_json:
        print_json({"set_aside": [asdict(e) | {"expires": e.expires.isoformat()} for e in entries]})
    elif entries:
        rows = [
            [
                entry.key,
                entry.id,
                entry.expires.astimezone().date(),
                ", ".join(entry.concepts),
                json.dumps(entry.metadata, ensure_ascii=False),
            ]
            for entry in entries
        ]
        print_table(["key", "id", "until", "concepts", "metadata"], rows)
    else:
        note("Nothing is set aside.")


@group.command
@click.argument("key")
@click.argument("image_id", metavar="ID")
@json_option
@pass_collection
def restore(collection: Collection, key: str, image_id: str, as_json: bool) -> None:
    """Give what is listed under KEY to the image ID."""
    collection.restore(key, image_id)
    if as_json:
        print_json({"restored": key, "id": image_id})
    else:
        say(f"Restored to {image_id}.")
