"""One feature's vectors, stored under the leaves of its GHSOM."""

import math
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.retriever.ghsom import best_first
from lookalike_services.retriever.ghsom.descent import DescentLeaves, descend
from lookalike_services.retriever.ghsom.leaf_storage import LeafStorage
from lookalike_services.retriever.ghsom.model import NONE, Ghsom, Numbers
from lookalike_services.retriever.ghsom.quantized import Quantized, as_floats, distances, quantize
from lookalike_services.retriever.ghsom.training import train

EVERY_ROW = np.empty(0, np.bool_)
ALWAYS_EXACT = 2000  # so few rows are compared as quickly as they are searched


def exact_scan_limit(held: int) -> float:
    """Up to this many allowed rows are all compared, without the GHSOM.

    The rarer the filter, the more leaves a walk must read to meet enough allowed rows.
    """
    return ALWAYS_EXACT + 16 * math.sqrt(held)


class Survey(NamedTuple):
    """The rows below each unit of a map, and the one nearest to the unit's weight."""

    counts: Rows
    typical_rows: Rows  # NONE where the count is 0
    distances: Floats  # infinite where the count is 0


class LeafIndex:
    """Vectors by row number. The caller keeps the numbers dense.

    Threads may read side by side, but `put` and `remove` need the index to themselves.
    """

    def __init__(self, ghsom: Ghsom) -> None:
        self.ghsom = ghsom
        self._tree = best_first.Tree.of(ghsom)
        self._storage = LeafStorage(*ghsom.weights.shape)
        self._descent = DescentLeaves(self._tree, self._storage)

    def __len__(self) -> int:
        return self._storage.count

    def __contains__(self, row: int) -> bool:
        return self._storage.holds(row)

    def put(self, rows: Rows, vectors: Floats) -> None:
        """Add or replace rows. They can be found at once."""
        quantized = quantize(self._checked(vectors, len(rows)))
        self._storage.put(rows, quantized, best_first.find_leaves(self._tree, *quantized))
        self._descent.update(rows)

    def remove(self, rows: Rows) -> None:
        """Rows that are not held are ignored."""
        self._storage.remove(rows)

    def codes(self, rows: Rows) -> Quantized:
        slots, chosen = self._storage.slots, self._storage.locate(rows)
        return Quantized(slots.codes[chosen], slots.scales[chosen])

    def similarities(self, query: Floats, rows: Rows) -> Floats:
        return self._compare(query, self._storage.locate(rows))

    def layers(self, rows: Rows) -> Numbers:
        """The layer of the leaf that each row is stored under."""
        return self.ghsom.layers[self._storage.slots.leaves[self._storage.locate(rows)]]

    def nearest(
        self, query: Floats, count: int, allowed: Mask | None = None, *, effort: float = 1
    ) -> Rows:
        """The `count` most similar rows, best first. Fewer only if no more are held and allowed.

        `allowed` is indexed by row, and rows past its end are not allowed. More `effort` reads
        more leaves.
        """
        held = self._storage.count
        candidates = held if allowed is None else min(held, int(np.count_nonzero(allowed)))
        count = min(count, candidates)
        if count <= 0:
            return np.empty(0, np.intp)
        if candidates <= exact_scan_limit(held):
            return self._nearest_of(self._storage.held(allowed), query, count)
        return best_first.find_nearest(
            self._tree,
            self._storage.slots,
            self._checked(query[None], 1),
            int(count),
            EVERY_ROW if allowed is None else np.require(allowed, np.bool_, ["C", "W"]),
            float(effort),
        )

    def leaf(self, query: Floats) -> tuple[Rows, Floats, int]:
        """The paper's answer: the rows that descend to the same leaf as the query, QE and LC.

        QE is a row's distance from the leaf's weight over 2, the greatest distance possible.
        """
        (unit,) = descend(self._tree, quantize(self._checked(query[None], 1)).codes)
        rows, errors = self._distances_from(unit, self._descent.slots_in(unit))
        return rows, np.minimum(errors / 2, 1), int(self.ghsom.layers[unit])

    def members(self, unit: int) -> Rows:
        """The rows below a unit, most typical first."""
        rows, errors = self._below(unit)
        return rows[np.lexsort((rows, errors))]

    def survey(self, map_number: int) -> Survey:
        units = self.ghsom.units(map_number)
        survey = Survey(
            counts=np.zeros(len(units), np.intp),
            typical_rows=np.full(len(units), NONE, np.intp),
            distances=np.full(len(units), np.inf, np.float32),
        )
        for place, (rows, errors) in enumerate(map(self._below, units)):
            if len(rows):
                survey.counts[place] = len(rows)
                survey.typical_rows[place] = rows[errors.argmin()]
                survey.distances[place] = errors.min()
        return survey

    def _below(self, unit: int) -> tuple[Rows, Floats]:
        """The rows stored below a unit, and their distances from its weight."""
        leaves = np.fromiter(self.ghsom.leaves_below(unit), np.intp)
        return self._distances_from(unit, self._storage.in_leaves(leaves))

    def _distances_from(self, unit: int, chosen: Numbers) -> tuple[Rows, Floats]:
        weight = self.ghsom.weights[unit] * self.ghsom.scales[unit]
        rows = self._storage.slots.rows[chosen].astype(np.intp)
        return rows, distances(self._compare(weight, chosen))

    def _nearest_of(self, chosen: Numbers, query: Floats, count: int) -> Rows:
        negated = -self._compare(query, chosen)
        best = np.argpartition(negated, min(count, len(chosen)) - 1)[:count]
        return self._storage.slots.rows[chosen[best[negated[best].argsort()]]].astype(np.intp)

    def _compare(self, query: Floats, chosen: Numbers) -> Floats:
        return best_first.compare(self._storage.slots, chosen, self._checked(query[None], 1))

    def _checked(self, vectors: Floats, count: int) -> Floats:
        """Kernels check no bounds, so a wrong shape must not reach them."""
        if vectors.shape != (expected := (count, self.ghsom.dimensions)):
            raise ValueError(f"expected vectors of shape {expected}, not {vectors.shape}")
        return as_floats(vectors)


def warm_up() -> None:
    """Compile every kernel, or load it from Numba's cache."""
    angles = np.arange(2 * ALWAYS_EXACT, dtype=np.float32)
    vectors = np.column_stack([np.sin(angles), np.cos(angles)])
    index = LeafIndex(train(vectors[:4], 4))
    index.put(np.arange(len(vectors)), vectors)
    index.nearest(vectors[0], 1)
    index.leaf(vectors[0])
