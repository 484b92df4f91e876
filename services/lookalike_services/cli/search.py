"""`lookalike search` and `lookalike duplicates`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lookalike import DuplicateGroup, Hit
from lookalike.search import Voting
from lookalike_services.cli.options import (
    CollectionName,
    Filters,
    Json,
    OutputFormat,
    Server,
    opened,
    parse_filters,
)
from lookalike_services.cli.output import (
    Format,
    counted,
    note,
    note_how_list_ends,
    print_hits,
    print_json,
    print_records,
    print_table,
)


def search(
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="[IMAGE]...", help="Image files to resemble.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="A stored image to resemble.")
    ] = None,
    text: Annotated[str, typer.Option(metavar="WORDS", help="Needs the text profile.")] = "",
    unlike: Annotated[
        list[Path] | None, typer.Option(metavar="IMAGE", help="An image file not to resemble.")
    ] = None,
    unlike_id: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A stored image not to resemble.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="What similar means: classifiers, or colour, texture, shape and meaning, "
            "with optional weights, as in colour=2,shape.",
        ),
    ] = None,
    vote: Annotated[
        Voting, typer.Option(help="paper is Eq. 1 as published; plain does not re-rank.")
    ] = "default",
    where: Filters = None,
    concept: Annotated[str, typer.Option(metavar="NAME", help="Only matches of a concept.")] = "",
    group_by: Annotated[
        str, typer.Option(metavar="KEY", help="One hit for each value of this metadata key.")
    ] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", help="At most 10,000.")] = 10,
    votes: Annotated[
        bool, typer.Option("--votes", help="Show each classifier's share of the vote.")
    ] = False,
    format: OutputFormat = Format.table,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Find the images most like some examples, or like some words."""
    if not (images or ids or text):
        raise typer.BadParameter("give an image file, --id ID or --text WORDS")
    with opened(server, collection) as photos:
        result = photos.search(
            like=[*(images or ()), *(ids or ())],
            unlike=[*(unlike or ()), *(unlike_id or ())],
            text=text,
            by=_weights(by or []),
            vote=vote,
            where=parse_filters(where),
            concept=concept,
            group_by=group_by,
            limit=limit,
        )
    if votes and result.hits and format is Format.table and not as_json:
        _print_votes(result.hits)
        note_how_list_ends(result.hits, result.more)
    else:
        print_hits(result.hits, result.more, format, as_json)


def duplicates(
    image: Annotated[
        Path | None, typer.Argument(metavar="[IMAGE]", help="Find the copies of this file alone.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Find copies shared with this collection.")
    ] = None,
    format: OutputFormat = Format.table,
    as_json: Json = False,
    collection: CollectionName = "default",
    server: Server = None,
) -> None:
    """Group exact, re-encoded and resized copies, the largest of each group first."""
    with opened(server, collection) as photos:
        groups = photos.duplicates(image, against=against)
    if as_json:
        print_json({"groups": [{"ids": group.ids, **asdict(group)} for group in groups]})
        return
    columns = [
        "group",
        "kind",
        "pixels",
        "size",
        *(["collection"] if against else []),
        "id",
        "path",
    ]
    print_records(_members(groups), format, columns)
    note(f"Found {counted(len(groups), 'group')} of copies." if groups else "Found no copies.")
    if groups and format in (Format.paths, Format.paths0):
        note("The list holds every member of each group, the largest too.")


def _weights(options: list[str]) -> dict[str, float]:
    terms = [term.partition("=") for option in options for term in option.split(",")]
    try:
        return {name.strip(): float(weight or 1) for name, _, weight in terms}
    except ValueError:
        raise typer.BadParameter("a weight is a number: colour=2", param_hint="--by") from None


def _print_votes(hits: list[Hit]) -> None:
    header = ["score", *(vote.classifier for vote in hits[0].votes), "id"]
    print_table(header, [[hit.score, *(vote.share for vote in hit.votes), hit.id] for hit in hits])


def _members(groups: list[DuplicateGroup]) -> list[dict[str, object]]:
    return [
        {"group": number, "pixels": f"{member.width}x{member.height}", **asdict(member)}
        for number, group in enumerate(groups, 1)
        for member in group.members
    ]
