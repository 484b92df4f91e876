"""The `lookalike` command: its subcommands, and how their errors are shown."""

import sys
from typing import Annotated

import typer

from lookalike import LookalikeError
from lookalike_services.cli import (
    collections,
    concepts,
    evaluate,
    index,
    metadata,
    search,
    serve,
    up,
)
from lookalike_services.cli.output import note, say

HINTS = {
    "COLLECTION_EXISTS": "Give --collection NAME for another name, or --replace to take its place.",
    "COLLECTION_NOT_FOUND": "`lookalike collections` lists them, and `lookalike index` makes one.",
    "WRONG_TYPE": """To compare digits as text, put them in double quotes: --where 'sku="123"'.""",
}

app = typer.Typer(
    help="Search your own images by example, by words, or by a concept that you teach.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(version("lookalike"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command(rich_help_panel="Find")(search.search)
app.command(rich_help_panel="Find")(search.duplicates)
app.add_typer(concepts.app, name="concept", rich_help_panel="Find")
app.command(rich_help_panel="Find")(evaluate.evaluate)

app.command(rich_help_panel="Keep")(index.index)
app.add_typer(metadata.app, name="metadata", rich_help_panel="Keep")
app.add_typer(collections.app, name="collections", rich_help_panel="Keep")
app.command(rich_help_panel="Keep")(collections.export)
app.command("import", rich_help_panel="Keep")(collections.import_)

app.command(rich_help_panel="Run")(up.up)
app.command(rich_help_panel="Run")(collections.status)
app.command(
    rich_help_panel="Run",
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)(serve.serve)
app.command(rich_help_panel="Run")(serve.models)


def main() -> None:
    try:
        app(prog_name="lookalike")
    except LookalikeError as error:
        note(f"Error: {error}")
        if hint := HINTS.get(error.reason):
            note(hint)
        sys.exit(1)
    except UnicodeEncodeError as error:  # protobuf refuses an argument that is not UTF-8
        note(f"Error: {error.object} is not UTF-8; type it as it is shown here")
        sys.exit(1)
