"""The options that client commands share."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

import click

from lookalike import Client, Collection, Not, Range, Under
from lookalike.connection import DEFAULT_SERVER
from lookalike.metadata.cells import parse_cell
from lookalike.metadata.versions import are_versions
from lookalike.values import Scalar, Test
from lookalike_services.cli.output import Format

PATH = click.Path(path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

server_option = click.option(
    "--server",
    envvar="LOOKALIKE_SERVER",
    metavar="ADDRESS",
    help="HOST:PORT, or https://HOST:PORT for TLS.",
    show_default=DEFAULT_SERVER,
    show_envvar=True,
)
collection_option = click.option(
    "--collection", "-c", default="default", metavar="NAME", help="The collection to use."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
format_option = click.option(
    "--format",
    type=click.Choice(Format),
    default=Format.table,
    help="paths0 ends each exact path with NUL, for xargs -0.",
)
preview_size_option = click.option(
    "--preview-size",
    type=int,
    metavar="PIXELS",
    help="Of the picture kept of each image. Default: 1024. 0 keeps none.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
where_option = click.option(
    "--where",
    multiple=True,
    metavar="TEST",
    help="Only images that pass: shop=oslo, shop!=oslo, 'price<20', 'taken>=2019-06', "
    "'folder under 2019', 'folder not under tmp'. Repeat = on one key for any of its values.",
)

_TEST = re.compile(r"(.+?)\s*(!=|<=|>=|==?|<|>|\snot under\s|\sunder\s)\s*(.*)", re.DOTALL)
_BOUNDS = {"<": "below", "<=": "at_most", ">": "above", ">=": "at_least"}
# Filled in as text, even where it reads like a number, as the year 2019 does.
_TEXT_KEYS = ("folder", "taken")


def pass_collection(command: Callable[Concatenate[Collection, ...], None]) -> Callable[..., None]:
    """Adds --collection and --server, and passes the opened collection as the first argument."""

    @collection_option
    @server_option
    @wraps(command)
    def run(collection: str, server: str | None, **options: Any) -> None:
        with Client(server) as client:
            command(client.collection(collection), **options)

    return run


def parse_filters(filters: Sequence[str]) -> list[tuple[str, Test]]:
    tests: list[tuple[str, Test]] = []
    choices: dict[str, list[Scalar]] = defaultdict(list)
    for text in filters:
        if not (parts := _TEST.fullmatch(text.strip())):
            message = f"{text!r} is not a test such as shop=oslo or 'price<20'"
            raise click.BadParameter(message, param_hint="--where")
        key, operator, operand = parts[1], parts[2].strip(), parts[3]
        if operator.endswith("under"):
            under = Under(_unquoted(operand).rstrip("/"))
            tests.append((key, under if operator == "under" else Not(under)))
        elif operator in _BOUNDS:
            tests.append((key, Range(**{_BOUNDS[operator]: parse_value(key, operand)})))
        elif operator == "!=":
            tests.append((key, Not(parse_value(key, operand))))
        else:
            choices[key].append(parse_value(key, operand))
    return [*tests, *choices.items()]


def parse_value(key: str, text: str) -> Scalar:
    """Types a value as a cell of a metadata file is typed. Double quotes keep it text."""
    unquoted = _unquoted(text)
    is_text = key in _TEXT_KEYS or unquoted != text or are_versions(key, [text])
    return unquoted if is_text else parse_cell(text)


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r'".*"', text, re.DOTALL) else text
