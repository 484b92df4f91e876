"""The compiled walk down a GHSOM, most promising unit first."""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit

from lookalike_services.arrays import Codes, Floats, Mask, Rows
from lookalike_services.retriever.ghsom.model import NONE, Numbers
from lookalike_services.retriever.ghsom.quantized import dot


class Tree(NamedTuple):
    weights: Codes
    scales: Floats
    bonuses: Floats
    child_maps: Numbers
    first_units: Numbers


class Slots(NamedTuple):
    codes: Codes
    scales: Floats
    rows: Numbers
    leaves: Numbers
    following: Numbers
    heads: Numbers


@njit(nogil=True, cache=True)
def _next_leaf(
    tree: Tree, frontier: list[tuple[float, int]], codes: Codes, scales: Floats, i: int
) -> int:
    map_number = 0 if frontier[0][1] == NONE else NONE
    while len(frontier):
        unit = heapq.heappop(frontier)[1]
        if unit != NONE:
            map_number = tree.child_maps[unit]
            if map_number == NONE:
                return unit
        for child in range(tree.first_units[map_number], tree.first_units[map_number + 1]):
            similarity = dot(tree.weights, child, codes, i) * tree.scales[child] * scales[i]
            heapq.heappush(frontier, (-(similarity + tree.bonuses[child]), np.int64(child)))
    return NONE


@njit(nogil=True, cache=True)
def find_leaves(tree: Tree, codes: Codes, scales: Floats, leaves: Numbers) -> None:
    for i in range(len(codes)):
        leaves[i] = _next_leaf(tree, [(0.0, NONE)], codes, scales, i)


@njit(nogil=True, cache=True)
def find_nearest(
    tree: Tree, slots: Slots, codes: Codes, scales: Floats, count: int, allowed: Mask, patience: int
) -> Rows:
    frontier = [(0.0, NONE)]
    best = [(-np.inf, NONE)] * count
    idle = 0
    while len(frontier) and (idle < patience or best[0][1] == NONE):
        slot = slots.heads[_next_leaf(tree, frontier, codes, scales, 0)]
        while slot != NONE:
            row = slots.rows[slot]
            if row != NONE and (len(allowed) == 0 or (row < len(allowed) and allowed[row])):
                similarity = dot(slots.codes, slot, codes, 0) * np.float64(slots.scales[slot])
                idle += 1
                if similarity > best[0][0]:
                    heapq.heapreplace(best, (similarity, np.int64(row)))
                    idle = 0
            slot = slots.following[slot]
    rows = np.empty(count, np.intp)
    for rank in range(count - 1, -1, -1):
        rows[rank] = heapq.heappop(best)[1]
    return rows


@njit(nogil=True, cache=True)
def link(slots: Slots, start: int, stop: int) -> None:
    for slot in range(stop - 1, start - 1, -1):
        leaf = slots.leaves[slot]
        slots.following[slot] = slots.heads[leaf]
        slots.heads[leaf] = slot
