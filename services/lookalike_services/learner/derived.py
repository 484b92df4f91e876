"""Values that are computed for every image, and then again only for those that change."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lookalike_services.core.arrays import Rows
from lookalike_services.core.rows import grown
from lookalike_services.runtime.resources import usable_cores

KEPT_COLUMNS = 32
BLOCK = 16_384  # rows that one thread takes at a time

type Compute = Callable[[Rows], NDArray[Any]]


def in_blocks(compute: Compute, rows: Rows) -> NDArray[Any]:
    """On all cores. The threads are this call's own, so that it never waits for a longer one."""
    if len(rows) <= BLOCK:
        return compute(rows)
    with ThreadPoolExecutor(usable_cores()) as pool:
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        return np.concatenate(list(pool.map(compute, blocks)))


@dataclass
class _Column:
    values: NDArray[Any]
    writes: int = 0  # that the values reflect
    lock: threading.Lock = field(default_factory=threading.Lock)


class DerivedColumns:
    """Threads may `get` side by side, but `invalidate` needs it to itself."""

    def __init__(self) -> None:
        self._writes = 0
        self._written = np.zeros(0, np.int64)  # by row: the number of its last write
        self._size = 0
        self._columns: OrderedDict[Hashable, _Column] = OrderedDict()
        self._lock = threading.Lock()

    def invalidate(self, rows: Rows, size: int) -> None:
        """`size` is the number of rows that there are now."""
        self._writes += 1
        self._size = size
        self._written = grown(self._written, size)
        self._written[rows] = self._writes

    def get(self, key: Hashable, dtype: DTypeLike, compute: Compute) -> NDArray[Any]:
        """By row. `key` stands for `compute`, which is given rising rows, and never none."""
        with self._lock:
            column = self._columns.setdefault(key, _Column(np.zeros(0, dtype)))
            self._columns.move_to_end(key)
            if len(self._columns) > KEPT_COLUMNS:
                self._columns.popitem(last=False)
        with column.lock:
            if column.writes < self._writes:
                column.values = grown(column.values, self._size)
                if len(stale := np.flatnonzero(self._written > column.writes)):
                    column.values[stale] = compute(stale)
                column.writes = self._writes
            return column.values[: self._size]
