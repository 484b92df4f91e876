"""`lookalike keys`."""

from datetime import datetime

import click

from lookalike import Client
from lookalike.v1.keys_pb2 import ApiKey
from lookalike_services.cli.options import json_option, server_option
from lookalike_services.cli.output import as_plain, note, print_json, print_table, say


@click.group("keys")
def group() -> None:
    """Make, list and revoke API keys."""


@group.command
@click.option(
    "--collection",
    "-c",
    "collections",
    multiple=True,
    metavar="NAME",
    help="Limit the key to this collection. Repeat it for several. Default: all.",
)
@click.option("--read-only", is_flag=True, help="Let it search, list and export, but not write.")
@click.option("--label", default="", metavar="TEXT", help="What the key is for.")
@json_option
@server_option
def create(
    collections: tuple[str, ...], read_only: bool, label: str, as_json: bool, server: str | None
) -> None:
    """Make a key, and print it this once."""
    with Client(server) as client:
        made = client.create_key(collections or None, read_only=read_only, label=label)
    if as_json:
        print_json(as_plain(made.key) | {"secret": made.secret})
    else:
        say(made.secret)
        note(f"The key {made.key.id} may {_rights(made.key)} {_scope(made.key)}.")
        note("Keep it now: it cannot be shown again.")


@group.command("list")
@json_option
@server_option
def list_keys(as_json: bool, server: str | None) -> None:
    """List the keys, without those of the server's settings."""
    with Client(server) as client:
        keys = client.keys()
    if as_json:
        print_json({"keys": [as_plain(key) for key in keys]})
    elif keys:
        rows = [[key.id, _created(key), _rights(key), _scope(key), key.label] for key in keys]
        print_table(["id", "created", "may", "collections", "label"], rows)
    else:
        note("There are no keys yet. Make one with `lookalike keys create`.")


@group.command
@click.argument("key", metavar="ID")
@json_option
@server_option
def revoke(key: str, as_json: bool, server: str | None) -> None:
    """End a key at once. Give its id, or the key itself."""
    with Client(server) as client:
        revoked = client.revoke_key(key)
    if as_json:
        print_json({"revoked": revoked.id})
    else:
        say(f"Revoked the key {revoked.id}.")


def _created(key: ApiKey) -> str:
    return f"{datetime.fromtimestamp(key.created).astimezone():%Y-%m-%d %H:%M}"


def _rights(key: ApiKey) -> str:
    return "read" if key.read_only else "read and write"


def _scope(key: ApiKey) -> str:
    names = [
        f"{name!r} (deleted)" if name in key.deleted_collections else repr(name)
        for name in key.collections
    ]
    return ", ".join(names) or "all collections"
