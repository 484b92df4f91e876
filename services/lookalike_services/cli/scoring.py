"""Scores rankings against labels. An image's label is its folder."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from lookalike.files import Progress, no_progress

DEPTH = 100
PARALLEL_QUERIES = 4


@dataclass(frozen=True)
class Scores:
    """Means over the queries, from 0 to 1. The lists are by result count, from 1 to DEPTH."""

    precision: list[float]
    recall: list[float]
    mean_average_precision: float


def label_of(image_id: str) -> str:
    return image_id.rpartition("/")[0]


def average_precision(right: Sequence[bool], relevant: int) -> float:
    """Of the first DEPTH results, divided by as many as could have been right."""
    found = enumerate(accumulate(right[:DEPTH]), 1)
    return sum(count / rank for rank, count in found if right[rank - 1]) / min(relevant, DEPTH)


def score(
    queries: Sequence[str],
    class_sizes: Mapping[str, int],
    search: Callable[[str], Sequence[str]],
    progress: Progress = no_progress,
) -> Scores:
    """`search` leaves its query out. A short list counts as misses."""
    found, relevant, precisions = [], [], []
    with ThreadPoolExecutor(PARALLEL_QUERIES) as pool:
        for query, hits in zip(queries, pool.map(search, queries), strict=True):
            right = [label_of(hit) == label_of(query) for hit in hits[:DEPTH]]
            relevant.append(class_sizes[label_of(query)] - 1)
            precisions.append(average_precision(right, relevant[-1]))
            found.append(list(accumulate(right + [False] * (DEPTH - len(right)))))
            progress(len(found), len(queries))
    by_rank = list(zip(*found, strict=True))
    return Scores(
        [fmean(counts) / rank for rank, counts in enumerate(by_rank, 1)],
        [fmean(n / most for n, most in zip(counts, relevant, strict=True)) for counts in by_rank],
        fmean(precisions),
    )


def class_sizes_of(ids: Sequence[str]) -> Counter[str]:
    return Counter(map(label_of, ids))
