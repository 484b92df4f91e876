"""The paper's way to a leaf: down from the top map, by the winning unit of each map."""

import threading

import numpy as np

from lookalike_services.core.arrays import Codes, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.core.rows import grown
from lookalike_services.retriever.ghsom.best_first import Tree
from lookalike_services.retriever.ghsom.leaf_storage import LeafStorage
from lookalike_services.retriever.ghsom.model import NONE, Numbers
from lookalike_services.retriever.ghsom.som import best_matching_unit


@kernel()
def descend(tree: Tree, codes: Codes) -> Numbers:
    """The leaf that each vector reaches."""
    leaves = np.empty(len(codes), np.int32)
    for i in range(len(codes)):
        current = 0
        while current != NONE:
            start, stop = tree.first_units[current], tree.first_units[current + 1]
            leaves[i], _ = best_matching_unit(tree.weights, tree.scales, start, stop, codes, i)
            current = tree.child_maps[leaves[i]]
    return leaves


class DescentLeaves:
    """The leaf that each row reaches by descent, which may not be the one it is stored under.

    They are worked out at the first question, so that only the paper's vote pays for them.
    """

    def __init__(self, tree: Tree, storage: LeafStorage) -> None:
        self._tree = tree
        self._storage = storage
        self._leaf_of_row: Numbers | None = None
        self._lock = threading.Lock()

    def update(self, rows: Rows) -> None:
        """To be called when rows have been stored."""
        if self._leaf_of_row is not None:
            self._leaf_of_row = grown(self._leaf_of_row, int(rows.max(initial=NONE)) + 1)
            codes = self._storage.slots.codes[self._storage.locate(rows)]
            self._leaf_of_row[rows] = descend(self._tree, codes)

    def slots_in(self, leaf: int) -> Numbers:
        with self._lock:
            if self._leaf_of_row is None:
                self._leaf_of_row = self._descend_all()
        return self._storage.held(self._leaf_of_row == leaf)

    def _descend_all(self) -> Numbers:
        slots, held = self._storage.slots, self._storage.held(None)
        leaf_of_row = np.zeros(slots.rows.max(initial=NONE) + 1, np.int32)
        # Unused slots descend too, which is cheaper than a copy of the others.
        leaf_of_row[slots.rows[held]] = descend(self._tree, slots.codes)[held]
        return leaf_of_row
