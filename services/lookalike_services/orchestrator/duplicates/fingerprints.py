"""Proposes the pictures that may be copies or edits of each other, by their fingerprints."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Pixels, Rows
from lookalike_services.core.fingerprints import FINGERPRINT, LUMA_SIDE
from lookalike_services.core.kernels import kernel

type Records = NDArray[np.void]

# How far a cell of a copy may stray, in levels of 255. Compression shifts even a flat area, and
# adds noise that averages out as the cell spans more pixels.
FLAT_ERROR = 6
NOISE = 400  # divided by the cell's pixels
MOST_NOISE = 12
# Resizing also moves and blurs edges, by about this many of the smaller picture's pixels.
DRIFT = 0.6
FINE_DETAIL = 20  # the step assumed inside a cell, where its neighbours show none
# The brightness of an edit follows the original's this closely, given some contrast to follow.
EDIT_CORRELATION, LEAST_CONTRAST = 0.95, 2

# Pictures are put in this many orders, and in more while each still reveals new copies.
FEWEST_ORDERINGS, MOST_ORDERINGS = 6, 32
WINDOW = 6  # how many followers in each ordering a picture is compared with
DIRECTIONS = 32


def are_alike(one: Pixels, others: Pixels, *, edited: bool = False) -> Mask:
    """Which of `others` (n, F) may be copies of `one` (F,), or also edits of it."""
    return _each_is_alike(_records(one), _records(others), edited)


def sets_of_alike(fingerprints: Pixels, *, edited: bool = False) -> list[Rows]:
    """The rows of each set that a chain of alike pairs connects, in O(n log n) time."""
    records = _records(fingerprints)
    if len(records) < 2:
        return []
    random = np.random.default_rng(0)
    parents = np.arange(len(records))
    for of_edits in (False, True) if edited else (False,):
        projections = _project(records, random, of_edits)
        for ordering in range(1, MOST_ORDERINGS + 1):
            order = np.lexsort((records["checksum"], *_tree_keys(projections, random)))
            has_linked = _link_neighbours(records, order, parents, of_edits)
            if not has_linked and ordering >= FEWEST_ORDERINGS:
                break

    linked = np.flatnonzero(np.bincount(parents)[parents] > 1)
    linked = linked[np.argsort(parents[linked], kind="stable")]
    sets = np.split(linked, np.flatnonzero(np.diff(parents[linked])) + 1)
    return [rows for rows in sets if len(rows)]


def _records(fingerprints: Pixels) -> Records:
    return np.ascontiguousarray(fingerprints).reshape(-1).view(FINGERPRINT)


def _project(records: Records, random: np.random.Generator, of_edits: bool) -> Floats:
    """(DIRECTIONS, n): the cells seen along random directions, where copies nearly coincide.

    For edits to coincide too, colour, brightness and contrast are left out.
    """
    projections = np.zeros((DIRECTIONS, len(records)), np.float32)
    for cells in [records["luma"]] if of_edits else [records["luma"], records["chroma"]]:
        directions = random.standard_normal((DIRECTIONS, cells.shape[1]), np.float32)
        for start in range(0, len(cells), 4096):
            batch = cells[start : start + 4096].astype(np.float32).T
            if of_edits:
                batch -= batch.mean(axis=0)
                batch *= 50 / (batch.std(axis=0) + 1)
            projections[:, start : start + 4096] += directions @ batch
    # Shapes are kept apart too, or blank pictures of all shapes would crowd out each other.
    shapes = np.log(records["width"] / records["height"])
    projections += 1000 * random.standard_normal((DIRECTIONS, 1)) * shapes
    return projections


def _tree_keys(projections: Floats, random: np.random.Generator) -> tuple[Floats, Rows]:
    """Each row's place in its leaf of a random projection tree, and that leaf.

    Each node splits at its own mean, so a crowd of near-identical pages is divided as finely as
    anything else, where buckets of a fixed width would leave all its pairs to be compared.
    """
    nodes = np.zeros(projections.shape[1], np.intp)
    for _ in range(len(nodes).bit_length()):
        values = projections[random.integers(len(projections))]
        means = np.bincount(nodes, values) / np.bincount(nodes).clip(1)
        nodes = 2 * nodes + (values > means[nodes])
    return values, nodes


@kernel()
def _link_neighbours(records: Records, order: Rows, parents: Rows, edited: bool) -> bool:
    """Unites alike pictures that are close in `order`, and tells whether there were any.

    Afterwards each row's parent is the root of its set.
    """
    united = False
    for position, row in enumerate(order):
        for other in order[position + 1 : position + 1 + WINDOW]:
            root, other_root = _root(parents, row), _root(parents, other)
            if root != other_root and _is_alike(records[row], records[other], edited):
                parents[other_root] = root
                united = True
    for row in range(len(parents)):
        parents[row] = _root(parents, row)
    return united


@kernel()
def _root(parents: Rows, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel()
def _each_is_alike(one: Records, others: Records, edited: bool) -> Mask:
    return np.array([_is_alike(one[0], other, edited) for other in others], np.bool_)


@kernel()
def _is_alike(a: Any, b: Any, edited: bool) -> bool:
    if a.has_more_frames or b.has_more_frames:
        return False  # only their first frames are known
    sizes = (float(a.width), float(a.height)), (float(b.width), float(b.height))
    (width, height), (large_width, large_height) = min(sizes), max(sizes)
    if abs(width * large_height - large_width * height) > large_width + large_height:
        return False  # the shapes differ by more than rounding to whole pixels

    error = FLAT_ERROR + min(NOISE * LUMA_SIDE**2 / (width * height), MOST_NOISE)
    drift = DRIFT * min(LUMA_SIDE / min(width, height), 0.5) if sizes[0] != sizes[1] else 0
    if _cells_agree(a.luma, b.luma, error, drift):
        return edited or bool(np.abs(a.chroma.astype(np.int32) - b.chroma).max() <= error)
    return edited and _correlate(a.luma, b.luma)


@kernel()
def _correlate(a: Pixels, b: Pixels) -> bool:
    spreads = _covariance(a, a), _covariance(b, b)
    least = EDIT_CORRELATION * np.sqrt(spreads[0] * spreads[1])
    return bool(min(spreads) >= LEAST_CONTRAST**2 and _covariance(a, b) >= least)


@kernel()
def _covariance(a: Pixels, b: Pixels) -> float:
    """In whole numbers, which vectorize."""
    total = other_total = products = 0
    for cell in range(len(a)):
        total += int(a[cell])
        other_total += int(b[cell])
        products += int(a[cell]) * int(b[cell])
    return products / len(a) - (total / len(a)) * (other_total / len(a))


@kernel()
def _cells_agree(a: Pixels, b: Pixels, error: float, drift: float) -> bool:
    for cell in range(len(a)):
        excess = abs(float(a[cell]) - float(b[cell])) - error
        if excess > 0 and excess > drift * (FINE_DETAIL + min(_step(a, cell), _step(b, cell))):
            return False
    return True


@kernel()
def _step(luma: Pixels, cell: int) -> float:
    """From the darkest to the brightest of a cell and its neighbours."""
    row, column = divmod(cell, LUMA_SIDE)
    grid = luma.reshape(LUMA_SIDE, LUMA_SIDE)
    around = grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    return float(around.max() - around.min())
