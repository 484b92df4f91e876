"""Tells re-encoded and resized copies from pictures that are merely alike, by their fingerprints.

People delete files on this answer, so a doubtful pair counts as two pictures.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from lookalike_services.arrays import Floats, Mask, Pixels, Rows
from lookalike_services.fingerprints import FINGERPRINT, LUMA_SIDE

Records = NDArray[np.void]

# How far a cell of a copy may stray, in levels of 255. Compression shifts even a flat area a
# little. Its noise, and the blur of resizing, matter more the fewer pixels a cell spans.
FLAT_ERROR = 2
COMPRESSION_ERROR = 16  # divided by the cell's side in pixels
RESIZING_ERROR = 40  # likewise
# All cells together may differ by this share of the picture's own contrast.
CONTRAST_SHARE = 0.3

ORDERINGS = 8
WINDOW = 6  # how many followers in each ordering a picture is compared with
DIRECTIONS = 24
WITNESSES = 32  # a picture joins a group if it is a copy of each of this many largest members


def are_copies(one: Pixels, others: Pixels) -> Mask:
    """Which of `others` (n, F) are copies of `one` (F,)."""
    return _each_is_copy(_records(one), _records(others))


def group(fingerprints: Pixels) -> list[Rows]:
    """The rows of each set of two or more copies, largest picture first, in O(n log n) time."""
    records = _records(fingerprints)
    if len(records) < 2:
        return []
    random = np.random.default_rng(0)
    projections = _project(records, random)
    parents = np.arange(len(records))
    for _ in range(ORDERINGS):
        _link_neighbours(records, _alike_together(projections, random), parents)

    areas = records["width"].astype(np.int64) * records["height"]
    linked = np.flatnonzero(np.bincount(parents)[parents] > 1)
    linked = linked[np.lexsort((-areas[linked], parents[linked]))]
    groups = []
    for rows in np.split(linked, np.flatnonzero(np.diff(parents[linked])) + 1):
        # Links can form a chain whose ends are unlike, as in a time-lapse.
        while len(rows) > 1:
            joined = _gather_round_first(records, rows)
            if joined.sum() > 1:
                groups.append(rows[joined])
            rows = rows[~joined]
    return groups


def _records(fingerprints: Pixels) -> Records:
    return np.ascontiguousarray(fingerprints).reshape(-1).view(FINGERPRINT)


def _project(records: Records, random: np.random.Generator) -> Floats:
    """(DIRECTIONS, n): the cells seen along random directions, where copies nearly coincide."""
    projections = np.zeros((DIRECTIONS, len(records)), np.float32)
    for cells in (records["luma"], records["chroma"]):
        directions = random.standard_normal((DIRECTIONS, cells.shape[1]), np.float32)
        for start in range(0, len(cells), 4096):
            batch = slice(start, start + 4096)
            projections[:, batch] += directions @ cells[batch].astype(np.float32).T
    # Shapes are kept apart too, or blank pictures of all shapes would crowd out each other.
    shapes = np.log(records["width"] / records["height"])
    projections += 1000 * random.standard_normal((DIRECTIONS, 1)) * shapes
    return projections


def _alike_together(projections: Floats, random: np.random.Generator) -> Rows:
    """The order of the leaves of a random projection tree.

    Each node splits at its own mean, so a crowd of near-identical pages is divided as finely as
    anything else, where buckets of a fixed width would leave all its pairs to be compared.
    """
    nodes = np.zeros(projections.shape[1], np.intp)
    for _ in range(len(nodes).bit_length()):
        values = random.choice(projections)
        means = np.bincount(nodes, values) / np.bincount(nodes).clip(1)
        nodes = 2 * nodes + (values > means[nodes])
    return np.lexsort((values, nodes))


@numba.njit(nogil=True, cache=True)
def _link_neighbours(records: Records, order: Rows, parents: Rows) -> None:
    """Unites the sets of copies that are close in `order`; each row then points at its root."""
    for position, row in enumerate(order):
        for other in order[position + 1 : position + 1 + WINDOW]:
            if _is_copy(records[row], records[other]):
                parents[_root(parents, other)] = _root(parents, row)
    for row in range(len(parents)):
        parents[row] = _root(parents, row)


@numba.njit(nogil=True, cache=True)
def _root(parents: Rows, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@numba.njit(nogil=True, cache=True)
def _gather_round_first(records: Records, rows: Rows) -> Mask:
    joined = np.zeros(len(rows), np.bool_)
    joined[0] = True
    witnesses = [rows[0]]
    for position in range(1, len(rows)):
        for witness in witnesses:
            if not _is_copy(records[witness], records[rows[position]]):
                break
        else:
            joined[position] = True
            if len(witnesses) < WITNESSES:
                witnesses.append(rows[position])
    return joined


@numba.njit(nogil=True, cache=True)
def _each_is_copy(one: Records, others: Records) -> Mask:
    return np.array([_is_copy(one[0], other) for other in others], np.bool_)


@numba.njit(nogil=True, cache=True)
def _is_copy(a: Any, b: Any) -> bool:
    sizes = (float(a.width), float(a.height)), (float(b.width), float(b.height))
    (width, height), (large_width, large_height) = min(sizes), max(sizes)
    if abs(width * large_height - large_width * height) > large_width + large_height:
        return False  # the shapes differ by more than rounding to whole pixels
    resized = sizes[0] != sizes[1]
    if a.checksum and b.checksum and not resized:
        return bool(a.checksum == b.checksum)  # nothing was lost, so nothing may differ

    cell_side = np.sqrt(width * height) / LUMA_SIDE
    error = FLAT_ERROR + (RESIZING_ERROR if resized else COMPRESSION_ERROR) / cell_side
    if not (_agree(a.luma, b.luma, error) and _agree(a.chroma, b.chroma, error + 1)):
        return False
    contrast = min(a.luma.std(), b.luma.std())
    if contrast < 1:  # a blank has only its colour to tell it by
        return bool((a.luma == b.luma).all() and (a.chroma == b.chroma).all())
    luma = a.luma.astype(np.float32) - b.luma
    chroma = a.chroma.astype(np.float32) - b.chroma
    tint = max(abs(luma.mean()), abs(chroma[::2].mean()), abs(chroma[1::2].mean()))
    return bool(tint <= FLAT_ERROR and luma.std() <= CONTRAST_SHARE * contrast)


@numba.njit(nogil=True, cache=True)
def _agree(cells: Pixels, others: Pixels, error: float) -> bool:
    for cell in range(len(cells)):
        if abs(np.int32(cells[cell]) - np.int32(others[cell])) > error:
            return False
    return True
