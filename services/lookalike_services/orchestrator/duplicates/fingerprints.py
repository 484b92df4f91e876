"""Tells re-encoded and resized copies from pictures that are merely alike, by their fingerprints.

People delete files on this answer, so a doubtful pair counts as two pictures.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Pixels, Rows
from lookalike_services.core.fingerprints import FINGERPRINT, LUMA_SIDE
from lookalike_services.core.kernels import kernel

type Records = NDArray[np.void]

# How far a cell of a copy may stray, in levels of 255. Compression shifts even a flat area a
# little, and adds noise that averages out as the cell spans more pixels.
FLAT_ERROR = 2
NOISE = 400  # divided by the cell's pixels
MOST_NOISE = 12
# Resizing also moves and blurs edges, by about this many of the smaller picture's pixels.
DRIFT = 0.6
FINE_DETAIL = 20  # the step assumed inside a cell, where its neighbours show none
# All cells together may differ by this share of the picture's own contrast.
CONTRAST_SHARE = 0.3
# The mean distance from grey may differ by this many levels, and this share of itself.
SATURATION_ERROR, SATURATION_SHARE = 0.4, 0.1

# Pictures are put in this many orders, and in more while each still reveals new copies.
FEWEST_ORDERINGS, MOST_ORDERINGS = 6, 32
WINDOW = 6  # how many followers in each ordering a picture is compared with
DIRECTIONS = 32
WITNESSES = 32  # a picture joins a group if it is a copy of each of this many largest members


def are_copies(one: Pixels, others: Pixels) -> Mask:
    """Which of `others` (n, F) are copies of `one` (F,)."""
    return _each_is_copy(_records(one), _records(others))


def group_copies(fingerprints: Pixels) -> list[Rows]:
    """The rows of each set of two or more copies, largest picture first, in O(n log n) time."""
    records = _records(fingerprints)
    if len(records) < 2:
        return []
    random = np.random.default_rng(0)
    projections = _project(records, random)
    parents = np.arange(len(records))
    for ordering in range(1, MOST_ORDERINGS + 1):
        order = np.lexsort((records["checksum"], *_tree_keys(projections, random)))
        if not _link_neighbours(records, order, parents) and ordering >= FEWEST_ORDERINGS:
            break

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
def _link_neighbours(records: Records, order: Rows, parents: Rows) -> bool:
    """Unites the sets of copies that are close in `order`, and tells whether there were any.

    Afterwards each row's parent is the root of its set.
    """
    united = False
    for position, row in enumerate(order):
        for other in order[position + 1 : position + 1 + WINDOW]:
            root, other_root = _root(parents, row), _root(parents, other)
            if root != other_root and _is_copy(records[row], records[other]):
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


@kernel()
def _each_is_copy(one: Records, others: Records) -> Mask:
    return np.array([_is_copy(one[0], other) for other in others], np.bool_)


@kernel()
def _is_copy(a: Any, b: Any) -> bool:
    if a.has_more_frames or b.has_more_frames:
        return False  # only their first frames are known
    sizes = (float(a.width), float(a.height)), (float(b.width), float(b.height))
    (width, height), (large_width, large_height) = min(sizes), max(sizes)
    if abs(width * large_height - large_width * height) > large_width + large_height:
        return False  # the shapes differ by more than rounding to whole pixels
    resized = sizes[0] != sizes[1]
    if a.checksum and b.checksum and not resized:
        return bool(a.checksum == b.checksum)  # nothing was lost, so nothing may differ

    error = FLAT_ERROR + min(NOISE * LUMA_SIDE**2 / (width * height), MOST_NOISE)
    if a.encoder and a.encoder == b.encoder and not resized:
        error /= 2  # saving again at the same quality changes little; another shot or page does
    drift = DRIFT * min(LUMA_SIDE / min(width, height), 0.5) if resized else 0
    return (
        _cells_agree(a.luma, b.luma, error, drift)
        and _colours_agree(a.chroma, b.chroma, FLAT_ERROR + error)
        and _wholes_agree(a, b)
    )


@kernel()
def _colours_agree(a: Pixels, b: Pixels, error: float) -> bool:
    """No cell has another colour, and the whole is not tinted, paler or more vivid."""
    one, other = np.abs(a - 128.0).mean(), np.abs(b - 128.0).mean()
    if abs(one - other) > SATURATION_ERROR + SATURATION_SHARE * min(one, other):
        return False
    difference = a.astype(np.int32) - b
    tint = max(abs(difference[::2].mean()), abs(difference[1::2].mean()))
    return bool(tint <= FLAT_ERROR and np.abs(difference).max() <= error)


@kernel()
def _wholes_agree(a: Any, b: Any) -> bool:
    """Keeps faint pictures apart, which could otherwise differ entirely within the errors."""
    contrast = min(_mean_and_spread(a.luma)[1], _mean_and_spread(b.luma)[1])
    if contrast < 1:  # a blank has only its exact colour to tell it by
        return bool((a.luma == b.luma).all() and (a.chroma == b.chroma).all())
    shift, spread = _mean_and_spread(a.luma.astype(np.int32) - b.luma)
    return abs(shift) <= FLAT_ERROR and spread <= CONTRAST_SHARE * contrast


@kernel()
def _mean_and_spread(levels: NDArray[np.integer]) -> tuple[float, float]:
    """In whole numbers, which vectorize, unlike Numba's own `std`."""
    total = squares = 0
    for cell in range(len(levels)):
        total += int(levels[cell])
        squares += int(levels[cell]) * int(levels[cell])
    mean = total / len(levels)
    return mean, np.sqrt(squares / len(levels) - mean * mean)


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
