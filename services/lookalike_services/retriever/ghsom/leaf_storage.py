"""Where an index keeps its rows: in numbered slots, chained leaf by leaf."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Codes, Floats, Mask, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.retriever.ghsom.model import NONE, Numbers
from lookalike_services.retriever.ghsom.quantized import Quantized

SLACK = 1 / 16  # room left by a repack, which so copies 17 rows for each one added
FEWEST_SPARE = 16


class Slots(NamedTuple):
    codes: Codes  # [slots, dimensions]
    scales: Floats
    rows: Numbers  # NONE in a slot that is unused, or whose row was removed
    leaves: Numbers
    following: Numbers  # the next slot of the same leaf, or NONE
    heads: Numbers  # [units]: the first slot of each leaf, or NONE


class LeafStorage:
    """New rows take the next unused slots, and removed ones leave holes.

    When slots run out or most are holes, a repack moves each leaf's rows side by side, so that
    a search reads memory in order.
    """

    def __init__(self, units: int, dimensions: int) -> None:
        self.slots = _empty_slots(0, units, dimensions)
        self.count = 0
        self._used = 0
        self._slot_of_row = np.empty(0, np.int32)

    def put(self, rows: Rows, vectors: Quantized, leaves: Numbers) -> None:
        """Add or replace rows. Of a row that is given twice, the last counts."""
        last = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
        order = last[np.argsort(leaves[last], kind="stable")]
        self.remove(rows)
        self._number_up_to(int(rows.max(initial=NONE)))
        if self._used + len(order) > len(self.slots.rows):
            self._repack(len(order))
        self._append((*vectors, rows.astype(np.int32), leaves), order)
        self.count += len(order)

    def remove(self, rows: Rows) -> None:
        rows = rows[rows < len(self._slot_of_row)]
        rows = np.unique(rows[self._slot_of_row[rows] != NONE])
        self.slots.rows[self._slot_of_row[rows]] = NONE
        self._slot_of_row[rows] = NONE
        self.count -= len(rows)
        if self._used > 2 * self.count + FEWEST_SPARE:
            self._repack(0)

    def locate(self, rows: Rows) -> Numbers:
        """The slots of rows that are held."""
        slots = self._slot_of_row[rows]
        if NONE in slots:
            raise IndexError(f"row {rows[slots.argmin()]} is not in the index")
        return slots

    def holds(self, row: int) -> bool:
        return row < len(self._slot_of_row) and bool(self._slot_of_row[row] != NONE)

    def held(self, allowed: Mask | None) -> Numbers:
        """The slots of all rows, or of those that are allowed."""
        slots: Numbers = self._slot_of_row
        if allowed is not None:
            slots = slots[np.flatnonzero(allowed[: len(slots)])]
        return slots.compress(slots != NONE)

    def in_leaves(self, leaves: Rows) -> Numbers:
        return _follow_chains(self.slots, leaves)

    def _number_up_to(self, row: int) -> None:
        if (known := len(self._slot_of_row)) <= row:
            more = row + 1 - known + int(SLACK * known)
            self._slot_of_row = np.pad(self._slot_of_row, (0, more), constant_values=NONE)

    def _repack(self, room: int) -> None:
        old = self.slots
        kept = np.flatnonzero(old.rows != NONE)
        capacity = len(kept) + room + max(int(SLACK * len(kept)), FEWEST_SPARE)
        self.slots, self._used = _empty_slots(capacity, len(old.heads), old.codes.shape[1]), 0
        self._append(old[:4], kept[np.argsort(old.leaves[kept], kind="stable")])

    def _append(self, columns: Sequence[NDArray[Any]], order: Rows) -> None:
        """Copy codes, scales, rows and leaves into the next unused slots."""
        start, stop = self._used, self._used + len(order)
        targets: Sequence[NDArray[Any]] = self.slots[:4]
        for source, target in zip(columns, targets, strict=True):
            # In its default mode, `take` would go through a copy as large as the index.
            np.take(source, order, axis=0, out=target[start:stop], mode="clip")
        self._slot_of_row[self.slots.rows[start:stop]] = np.arange(start, stop)
        _chain(self.slots, start, stop)
        self._used = stop


def _empty_slots(capacity: int, units: int, dimensions: int) -> Slots:
    return Slots(
        codes=np.empty((capacity, dimensions), np.int8),
        scales=np.empty(capacity, np.float32),
        rows=np.full(capacity, NONE, np.int32),
        leaves=np.empty(capacity, np.int32),
        following=np.empty(capacity, np.int32),
        heads=np.full(units, NONE, np.int32),
    )


@kernel()
def _chain(slots: Slots, start: int, stop: int) -> None:
    for slot in range(stop - 1, start - 1, -1):
        leaf = slots.leaves[slot]
        slots.following[slot] = slots.heads[leaf]
        slots.heads[leaf] = slot


@kernel()
def _follow_chains(slots: Slots, leaves: Rows) -> Numbers:
    found = []
    for leaf in leaves:
        slot = slots.heads[leaf]
        while slot != NONE:
            if slots.rows[slot] != NONE:
                found.append(slot)
            slot = slots.following[slot]
    return np.array(found, np.int32)
