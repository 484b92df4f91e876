"""`lookalike concept`."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from lookalike import LookalikeError
from lookalike.concepts import Attributes
from lookalike.files import read_file
from lookalike.v1.concepts_pb2 import Concept
from lookalike_services.cli.editor import edit_until_accepted
from lookalike_services.cli.options import (
    CollectionName,
    Filters,
    Json,
    OutputFormat,
    Server,
    Yes,
    opened,
    parse_filters,
)
from lookalike_services.cli.output import (
    Format,
    as_plain,
    confirm,
    counted,
    note,
    print_hits,
    print_json,
    print_table,
    say,
)

app = typer.Typer(help="Teach concepts, read their rules and find matches.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The concept.")]
Examples = Annotated[
    list[str] | None, typer.Option(metavar="EXAMPLE", help="An id, a file or a folder. Repeat it.")
]
BLANK_RULES = "# Such as: at least 30% orange in the middle and some blue\n"


@app.command()
def teach(
    name: Name,
    yes: Examples = None,
    no: Examples = None,
    forget: Examples = None,
    attributes: Annotated[
        Attributes | None, typer.Option(help="What rules may ask. Default: resemblance.")
    ] = None,
    composed: Annotated[
        bool | None, typer.Option(help="Also try weighted sums of invented colours.")
    ] = None,
    start_over: Annotated[
        bool, typer.Option("--start-over", help="Forget earlier examples and written rules.")
    ] = False,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Learn a concept from examples, or add examples to one."""
    with opened(server, collection) as photos:
        concept = photos.teach(
            name,
            yes or (),
            no or (),
            forget=forget or (),
            attributes=attributes,
            composed=composed,
            start_over=start_over,
        )
        suggested = [match.id for match in photos.suggest(name, count=5)]
    if as_json:
        print_json(as_plain(concept) | {"suggestions": suggested})
        return
    _print_concept(concept)
    if suggested:
        note(f"Worth marking next: {', '.join(suggested)}")


@app.command()
def show(
    name: Name, as_json: Json = False, collection: CollectionName = "default", server: Server = None
) -> None:
    """Print a concept's rules."""
    with opened(server, collection) as photos:
        _print_concept(photos.concept(name), as_json)


@app.command()
def edit(
    name: Name,
    rules: Annotated[str | None, typer.Option(metavar="TEXT", help="Instead of an editor.")] = None,
    file: Annotated[Path | None, typer.Option(help="Read the rules from this file.")] = None,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Change a concept's rules in $EDITOR, or write a new one."""
    if file:
        data = read_file(file)
        rules = data.decode(json.detect_encoding(data), errors="replace")
    with opened(server, collection) as photos:
        if rules is None:
            exists = name in (concept.name for concept in photos.concepts())
            text = photos.concept(name).rules if exists else BLANK_RULES
            concept = edit_until_accepted(text, lambda edited: photos.teach(name, rules=edited))
        elif file and not rules.strip():
            raise LookalikeError("INVALID_RULES", f"{file} is empty")
        else:
            concept = photos.teach(name, rules=rules)
    _print_concept(concept, as_json)


@app.command()
def find(
    name: Name,
    where: Filters = None,
    min_probability: Annotated[float, typer.Option(help="0 ranks every image.")] = 0.5,
    limit: Annotated[int | None, typer.Option("--limit", "-n", help="Default: all.")] = None,
    format: OutputFormat = Format.table,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """List the images that match, the likeliest first."""
    with opened(server, collection) as photos:
        result = photos.find(
            name, where=parse_filters(where), min_probability=min_probability, limit=limit
        )
    print_hits(result.hits, result.more, format, as_json)


@app.command()
def explain(
    name: Name,
    image: Annotated[Path | None, typer.Argument(metavar="[IMAGE]", help="An image file.")] = None,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="A stored image.")] = None,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Tell whether one image matches, and why."""
    with opened(server, collection) as photos:
        verdict = photos.classify(name, image, id=id)
    if as_json:
        print_json(as_plain(verdict))
        return
    for step in verdict.path:
        values = ", ".join(f"{each.attribute} is {each.value:g}%" for each in step.measurements)
        _print_with_swatches(f"{step.condition}? {'Yes' if step.holds else 'No'}: {values}")
    say(f"{'Match' if verdict.matches else 'No match'} ({verdict.probability:.0%})")


@app.command("list")
def list_concepts(
    as_json: Json = False, collection: CollectionName = "default", server: Server = None
) -> None:
    """List the concepts."""
    with opened(server, collection) as photos:
        concepts = photos.concepts()
    if as_json:
        print_json({"concepts": [as_plain(concept) for concept in concepts]})
    elif concepts:
        rows = [[c.name, c.yes_count, c.no_count, c.size, _accuracy(c)] for c in concepts]
        print_table(["name", "yes", "no", "questions", "accuracy"], rows)
    else:
        note("There are no concepts yet. Make one with `lookalike concept teach`.")


@app.command()
def delete(
    name: Name, yes: Yes = False, collection: CollectionName = "default", server: Server = None
) -> None:
    """Delete a concept with its examples."""
    with opened(server, collection) as photos:
        if not yes:
            confirm(f"Delete {name!r}, with {counted(len(photos.concept(name).marks), 'example')}?")
        photos.delete_concept(name)
    say(f"Deleted the concept {name!r}.")


def _print_concept(concept: Concept, as_json: bool = False) -> None:
    if as_json:
        print_json(as_plain(concept))
        return
    for line in concept.rules.splitlines():
        _print_with_swatches(line)
    note(
        f"From {concept.yes_count} yes and {concept.no_count} no examples. "
        f"Size {concept.size}, effective size {concept.effective_size:.2f}."
    )
    if concept.HasField("accuracy"):
        note(f"Cross-validated accuracy: {_accuracy(concept)}.")
    if misjudged := [mark.id for mark in concept.marks if mark.misjudged]:
        note(f"The rules get these examples wrong: {', '.join(misjudged)}")


def _accuracy(concept: Concept) -> str:
    return f"{concept.accuracy:.0%}" if concept.HasField("accuracy") else ""


def _print_with_swatches(line: str) -> None:
    def swatch(colour: re.Match[str]) -> str:
        red, green, blue = bytes.fromhex(colour[1])
        return f"{typer.style('  ', bg=(red, green, blue))} {colour[0]}"

    typer.echo(re.sub(r"#([0-9a-f]{6})\b", swatch, line) if sys.stdout.isatty() else line)
