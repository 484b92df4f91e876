"""Picks the few pairs worth comparing among many pictures that fingerprints cannot tell apart."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Pixels, Rows

SAMPLE = 64
TELLING_CELLS = 512
LEAF = 128
TREES = 2
NEIGHBOURS = 3


def earlier_neighbours(cells_of: Callable[[int], Pixels], count: int) -> list[list[int]]:
    """For each picture, the few before it whose greatest difference in any cell is least.

    Only the cells that vary most in a sample are kept, such as those of an invoice's total.
    """
    random = np.random.default_rng(0)
    sample = np.stack([cells_of(at) for at in random.permutation(count)[:SAMPLE].tolist()])
    telling = np.argsort(np.ptp(sample, axis=0), kind="stable")[-TELLING_CELLS:]
    cells = np.stack([cells_of(at)[telling] for at in range(count)]).astype(np.int16)

    found: list[set[tuple[int, int]]] = [set() for _ in range(count)]
    for _ in range(TREES):
        for rows in _leaves(cells, np.arange(count), random):
            for place, row in enumerate(rows[1:], 1):
                gaps = np.abs(cells[rows[:place]] - cells[row]).max(axis=1)
                nearest = np.argsort(gaps, kind="stable")[:NEIGHBOURS]
                found[row].update(zip(gaps[nearest].tolist(), rows[nearest].tolist(), strict=True))
    return [[row for _, row in sorted(each)[:NEIGHBOURS]] for each in found]


def _leaves(cells: NDArray[np.int16], rows: Rows, random: np.random.Generator) -> Iterator[Rows]:
    """Of a k-d tree that splits at wide gaps, which copies seldom lie across."""
    if len(rows) <= LEAF:
        yield np.sort(rows)
        return
    widest = np.argsort(cells[rows].std(axis=0))[-8:]
    values = cells[rows, random.choice(widest)]
    order, margin = np.argsort(values, kind="stable"), len(rows) // 8
    split = margin + 1 + int(np.diff(values[order][margin:-margin]).argmax())
    yield from _leaves(cells, rows[order[:split]], random)
    yield from _leaves(cells, rows[order[split:]], random)
