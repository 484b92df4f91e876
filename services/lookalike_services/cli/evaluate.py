"""`lookalike evaluate`."""

import random
import secrets
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import click

from lookalike import Client, Collection, LookalikeError
from lookalike.search import Voting
from lookalike_services.cli.options import FOLDER, PATH, json_option, server_option
from lookalike_services.cli.output import counted, note, print_json, print_table
from lookalike_services.cli.progress import progress_bar
from lookalike_services.cli.scoring import DEPTH, Scores, class_sizes_of, label_of, score
from lookalike_services.core.registry import PAPER

RESULT_COUNTS = (5, 10, 15, 20, 25)

type Methods = dict[str, tuple[Voting, Sequence[str]]]


@click.command
@click.argument("folder", type=FOLDER, help="Of class folders.")
@click.option("--profile", help="Default: the server's.")
@click.option("-k", type=click.IntRange(1, DEPTH), default=5, help="For P@k and recall.")
@click.option(
    "--queries", type=click.IntRange(1), help="Ask for a random sample. Default: every image."
)
@click.option("--vote-only", is_flag=True, help="Skip the single classifiers.")
@click.option("--paper-table", is_flag=True, help="The paper's Table 1: all 63 combinations.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw precision as a .png, .svg or .pdf.")
@json_option
@server_option
def evaluate(
    folder: Path,
    profile: str | None,
    k: int,
    queries: int | None,
    vote_only: bool,
    paper_table: bool,
    plot: Path | None,
    as_json: bool,
    server: str | None,
) -> None:
    """Score each classifier and the vote. Images in one folder count as alike."""
    if plot and (plot.suffix.lower() not in (".png", ".svg", ".pdf") or not plot.parent.is_dir()):
        raise click.BadParameter("name a .png, .svg or .pdf in a folder", param_hint="--plot")
    if plot and not find_spec("matplotlib"):
        message = "it needs matplotlib; install that, or Lookalike with its extra `plot`"
        raise click.BadParameter(message, param_hint="--plot")
    with _temporary_collection(server, "classic" if paper_table else profile) as photos:
        with progress_bar("Indexing") as progress:
            for failure in photos.index(folder, progress=progress).failed:
                note(f"Failed: {failure.id}: {failure.message}")
        methods = _paper_methods() if paper_table else _methods(photos, vote_only)
        results = _score_all(photos, methods, queries)
    if as_json:
        print_json({name: asdict(scores) for name, scores in results.items()})
    elif paper_table:
        ranked = sorted(results.items(), key=lambda item: -item[1].precision[RESULT_COUNTS[0] - 1])
        rows = [[name, *(s.precision[n - 1] for n in RESULT_COUNTS)] for name, s in ranked]
        print_table(["classifiers", *(f"P@{n}" for n in RESULT_COUNTS)], rows)
    else:
        rows = [
            [name, s.precision[k - 1], s.recall[k - 1], s.recall[-1], s.mean_average_precision]
            for name, s in results.items()
        ]
        print_table(["by", f"P@{k}", f"recall@{k}", f"recall@{DEPTH}", f"mAP@{DEPTH}"], rows)
    if plot:
        _draw(results, plot)
    elif not as_json:
        note("Add --plot precision.png for a plot.")


@contextmanager
def _temporary_collection(server: str | None, profile: str | None) -> Iterator[Collection]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Client(server) as client:
        photos = client.create_collection(f"evaluate-{secrets.token_hex(4)}", profile)
        try:
            yield photos
        finally:
            client.delete_collection(photos.name)


def _methods(photos: Collection, vote_only: bool) -> Methods:
    if vote_only:
        return {"vote": ("default", ())}
    singles: Methods = {each.name: ("plain", [each.name]) for each in photos.info().classifiers}
    return singles | {"paper's vote": ("paper", ()), "vote": ("default", ())}


def _paper_methods() -> Methods:
    subsets = (each for size in range(len(PAPER)) for each in combinations(PAPER, size + 1))
    return {" + ".join(subset): ("paper", subset) for subset in subsets}


def _score_all(photos: Collection, methods: Methods, sample: int | None) -> dict[str, Scores]:
    ids = [image.id for image in photos.images()]
    sizes = class_sizes_of(ids)
    queries = [each for each in ids if sizes[label_of(each)] > 1]
    if len(sizes) < 2 or not queries:
        message = "the folder needs a subfolder for each class, and two images in at least one"
        raise LookalikeError("INVALID_REQUEST", message)
    queries = random.Random(0).sample(queries, min(sample or len(queries), len(queries)))
    note(f"{counted(len(ids), 'image')} in {len(sizes):,} classes; {len(queries):,} are queries.")

    def measure(name: str, vote: Voting, by: Sequence[str]) -> Scores:
        def search(query: str) -> list[str]:
            return [hit.id for hit in photos.search(id=query, vote=vote, by=by, limit=DEPTH).hits]

        with progress_bar(name) as progress:
            return score(queries, sizes, search, progress)

    return {name: measure(name, *method) for name, method in methods.items()}


def _draw(results: dict[str, Scores], file: Path) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure((9, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Results", ylabel="Precision", xlim=(1, DEPTH), ylim=(0, 1))
    best_first = sorted(results, key=lambda name: -results[name].mean_average_precision)
    for place, name in enumerate(best_first[:20]):
        colour = colormaps["tab20"](place)
        axes.plot(range(1, DEPTH + 1), results[name].precision, label=name, color=colour)
    figure.legend(loc="outside right upper")
    figure.savefig(file)
