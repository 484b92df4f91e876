"""The compiled walk through a GHSOM's leaves, most promising first.

Going down by the best unit of each map often misses the best leaf, so the walk keeps every unit
that it has seen in a frontier, and always goes on from the most promising one in any map.
"""

import math
from heapq import heappop, heappush, heapreplace
from typing import Any, NamedTuple

import numpy as np

from lookalike_services.core.arrays import Codes, Floats, Mask, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.retriever.ghsom.leaf_storage import Slots
from lookalike_services.retriever.ghsom.model import NONE, Ghsom, Numbers
from lookalike_services.retriever.ghsom.quantized import dot, round_to_codes

OPTIMISM = 1.2  # at 1, a unit promises what its own vectors gain on average
VISITED = np.float32(-np.inf)

# A heap with an entry for each opened map: minus the promise of its best unvisited unit, that
# unit, and the map.
type Frontier = list[tuple[np.float32, int, int]]
# A heap of the similarities and rows found so far, worst first. It starts full of NONE.
type Best = list[tuple[Any, Any]]


class Tree(NamedTuple):
    """What the walk needs of a `Ghsom`, in a form that Numba accepts."""

    first_units: Numbers
    weights: Codes
    scales: Floats
    child_maps: Numbers
    bonuses: Floats

    @classmethod
    def of(cls, ghsom: Ghsom) -> Tree:
        bonuses = ghsom.gains * np.float32(OPTIMISM)
        return cls(ghsom.first_units, ghsom.weights, ghsom.scales, ghsom.child_maps, bonuses)


@kernel()
def find_leaves(tree: Tree, codes: Codes, scales: Floats) -> Numbers:
    """The leaf that each vector falls into: the first that a search for it visits."""
    leaves = np.empty(len(codes), np.int32)
    promises = np.empty(len(tree.scales), np.float32)
    for i in range(len(codes)):
        leaves[i] = _next_leaf(tree, codes[i : i + 1], scales[i], promises, _start())
    return leaves


@kernel()
def find_nearest(
    tree: Tree, slots: Slots, query: Floats, count: int, allowed: Mask, effort: float
) -> Rows:
    """Read leaves until `count` rows are found and reading on has stopped improving on them.

    An empty `allowed` allows every row.
    """
    codes, scales = round_to_codes(query)
    promises, frontier = np.empty(len(tree.scales), np.float32), _start()
    best = [(-np.inf, NONE)] * count
    fruitful = fruitless = 0.0  # rows read
    patience = effort * _patience(len(slots.rows), count, fruitful)
    while fruitless < patience or best[0][1] == NONE:
        leaf = _next_leaf(tree, codes, scales[0], promises, frontier)
        if leaf == NONE:
            break
        read, improvements = _read_leaf(slots, leaf, codes, allowed, best)
        fruitless += min(read, patience / 2)  # one huge leaf of copies must not end the search
        # Improving a tenth of the answer makes up for a whole patience of rows.
        redeemed = min(fruitless, patience * 10 * improvements / count)
        fruitful, fruitless = fruitful + redeemed, fruitless - redeemed
        patience = effort * _patience(len(slots.rows), count, fruitful)
    return _best_first(best)


@kernel()
def compare(slots: Slots, chosen: Numbers, query: Floats) -> Floats:
    """The similarity of the query to the vector in each chosen slot."""
    codes, scales = round_to_codes(query)
    similarities = np.empty(len(chosen), np.float32)
    for i, slot in enumerate(chosen):
        similarities[i] = dot(slots.codes, slot, codes, 0) * slots.scales[slot] * scales[0]
    return similarities


@kernel()
def _patience(size: int, count: int, fruitful: float) -> float:
    """How many rows to read in vain before giving up.

    Good rows that keep turning up late show that the leaves are a poor guide, so it grows.
    """
    return math.sqrt(size) + count + 5 * fruitful / math.sqrt(count)


@kernel()
def _read_leaf(slots: Slots, leaf: int, codes: Codes, allowed: Mask, best: Best) -> tuple[int, int]:
    """Returns how many allowed rows the leaf has, and how many of them entered `best`."""
    read = improvements = 0
    worst, slot = best[0][0], slots.heads[leaf]
    while slot != NONE:
        row = slots.rows[slot]
        if row != NONE and (len(allowed) == 0 or (row < len(allowed) and allowed[row])):
            read += 1
            similarity = dot(slots.codes, slot, codes, 0) * np.float64(slots.scales[slot])
            if similarity > worst:
                heapreplace(best, (similarity, np.int64(row)))
                worst, improvements = best[0][0], improvements + 1
        slot = slots.following[slot]
    return read, improvements


@kernel()
def _best_first(best: Best) -> Rows:
    while len(best) and best[0][1] == NONE:
        heappop(best)
    rows = np.empty(len(best), np.intp)
    for rank in range(len(rows) - 1, -1, -1):
        rows[rank] = heappop(best)[1]
    return rows


@kernel()
def _start() -> Frontier:
    """Layer 0: no real unit, whose child is the top map."""
    return [(np.float32(0), NONE, NONE)]


@kernel()
def _next_leaf(tree: Tree, codes: Codes, scale: float, promises: Floats, frontier: Frontier) -> int:
    """A unit's promise is the similarity to expect of the best leaf below it."""
    while len(frontier):
        _, unit, own_map = heappop(frontier)
        child_map = 0
        if unit != NONE:
            promises[unit] = VISITED
            _offer_best_unit(own_map, tree.first_units, promises, frontier)
            child_map = tree.child_maps[unit]
            if child_map == NONE:
                return unit
        for child in range(tree.first_units[child_map], tree.first_units[child_map + 1]):
            similarity = np.float32(dot(tree.weights, child, codes, 0)) * tree.scales[child] * scale
            promises[child] = similarity + tree.bonuses[child]
        _offer_best_unit(child_map, tree.first_units, promises, frontier)
    return NONE


@kernel()
def _offer_best_unit(
    map_number: int, first_units: Numbers, promises: Floats, frontier: Frontier
) -> None:
    best, highest = NONE, VISITED
    for unit in range(first_units[map_number], first_units[map_number + 1]):
        if promises[unit] > highest:
            best, highest = unit, promises[unit]
    if best != NONE:
        heappush(frontier, (-highest, best, map_number))
