"""One classifier's vectors, filed under the leaves of its GHSOM."""

from typing import NamedTuple

import numpy as np

from lookalike_services.arrays import Codes, Floats, Mask, Rows
from lookalike_services.retriever.ghsom import search
from lookalike_services.retriever.ghsom.model import NONE, Ghsom
from lookalike_services.retriever.ghsom.quantized import Quantized, distances, quantize
from lookalike_services.retriever.ghsom.training import train

EVERY_ROW = np.empty(0, np.bool_)


class Survey(NamedTuple):
    """For each unit of a map. A unit with no rows has the typical row NONE."""

    counts: Rows
    typical_rows: Rows
    distances: Floats


class LeafIndex:
    def __init__(self, ghsom: Ghsom) -> None:
        self.ghsom = ghsom
        bonuses = np.where(ghsom.child_maps == NONE, 0, 0.2 * ghsom.radii).astype(np.float32)
        self._tree = search.Tree(
            ghsom.weights, ghsom.scales, bonuses, ghsom.child_maps, ghsom.first_units
        )
        self._slot_of = np.empty(0, np.int32)
        self._slots = self._allocate(0)
        self._used = self._count = 0

    def __len__(self) -> int:
        return self._count

    def _allocate(self, n: int) -> search.Slots:
        return search.Slots(
            np.empty((n, self.ghsom.dimensions), np.int8),
            np.empty(n, np.float32),
            np.full(n, NONE, np.int32),
            np.empty(n, np.int32),
            np.empty(n, np.int32),
            np.full(len(self.ghsom.layers), NONE, np.int32),
        )

    def put(self, rows: Rows, vectors: Floats) -> None:
        if not len(rows):
            return
        self.remove(rows)
        new = quantize(vectors)
        leaves = np.empty(len(rows), np.int32)
        search.find_leaves(self._tree, *new, leaves)
        if (short := rows.max() + 1 - len(self._slot_of)) > 0:
            self._slot_of = np.append(
                self._slot_of, np.full(short + len(self._slot_of) // 16, NONE, np.int32)
            )
        columns = [*new, rows, leaves]
        if self._used + len(rows) > len(self._slots.rows):
            held = np.flatnonzero(self._slots.rows != NONE)
            columns = [
                np.concatenate([old[held], column]) for old, column in zip(self._slots, columns)
            ]
            order = np.argsort(columns[3], kind="stable")
            columns = [column[order] for column in columns]
            self._slots, self._used = self._allocate(len(order) * 17 // 16 + 16), 0
        start, self._used = self._used, self._used + len(columns[0])
        for target, column in zip(self._slots, columns):
            target[start : self._used] = column
        self._slot_of[columns[2]] = np.arange(start, self._used)
        search.link(self._slots, start, self._used)
        self._count += len(rows)

    def _held(self, rows: Rows) -> Rows:
        rows = rows[rows < len(self._slot_of)]
        return rows[self._slot_of[rows] != NONE]

    def remove(self, rows: Rows) -> None:
        rows = np.unique(self._held(rows))
        self._slots.rows[self._slot_of[rows]] = NONE
        self._slot_of[rows] = NONE
        self._count -= len(rows)

    def codes(self, rows: Rows) -> Quantized:
        slots = self._slot_of[rows]
        return Quantized(self._slots.codes[slots], self._slots.scales[slots])

    def vectors(self, rows: Rows) -> Floats:
        return self.codes(rows).floats()

    def similarities(self, query: Floats, rows: Rows) -> Floats:
        return self.vectors(rows) @ query

    def layers(self, rows: Rows) -> Codes:
        return self.ghsom.layers[self._slots.leaves[self._slot_of[rows]]]

    def nearest(
        self, query: Floats, count: int, allowed: Mask | None = None, effort: float = 1
    ) -> Rows:
        count = min(count, self._count)
        if count == 0 or (allowed is not None and not len(allowed)):
            return np.empty(0, np.intp)
        mask = EVERY_ROW if allowed is None else allowed
        rows = search.find_nearest(
            self._tree, self._slots, *quantize(query[None]), count, mask, int(1000 * effort)
        )
        return rows[rows != NONE]

    def members(self, unit: int) -> Rows:
        slots = self._slots
        return slots.rows[(slots.leaves == unit) & (slots.rows != NONE)].astype(np.intp)

    def _distances(self, unit: int, rows: Rows) -> Floats:
        return distances(
            self.similarities(self.ghsom.weights[unit] * self.ghsom.scales[unit], rows)
        )

    def leaf(self, query: Floats) -> tuple[Rows, Floats, int]:
        leaves = np.empty(1, np.int32)
        search.find_leaves(self._tree, *quantize(query[None]), leaves)
        rows = self.members(leaves[0])
        return (
            rows,
            np.minimum(self._distances(leaves[0], rows) / 2, 1),
            int(self.ghsom.layers[leaves[0]]),
        )

    def _below(self, unit: int) -> Rows:
        child = self.ghsom.child_maps[unit]
        return (
            self.members(unit)
            if child == NONE
            else np.concatenate([self._below(u) for u in self.ghsom.units(child)])
        )

    def survey(self, map_number: int) -> Survey:
        found = []
        for unit in self.ghsom.units(map_number):
            rows = self._below(unit)
            errors = self._distances(unit, rows)
            found.append(
                (len(rows), rows[errors.argmin()], errors.min()) if len(rows) else (0, NONE, np.inf)
            )
        counts, typical, errors = zip(*found)
        return Survey(np.array(counts), np.array(typical), np.array(errors, np.float32))


def warm_up() -> None:
    """Compile every kernel, or load it from Numba's cache."""
    vectors = np.eye(4, dtype=np.float32)
    index = LeafIndex(train(vectors, len(vectors)))
    index.put(np.arange(4), vectors)
    index.nearest(vectors[0], 1)
