"""The `lookalike` command: its subcommands, and how their errors are shown."""

import sys

import typer

from lookalike import LookalikeError
from lookalike_services.cli import search, serve
from lookalike_services.cli.output import note

app = typer.Typer(
    help="Search your own images by example, by words, or by a concept that you teach.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)

for command in (search.search, search.duplicates):
    app.command(rich_help_panel="Find")(command)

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
        sys.exit(1)
