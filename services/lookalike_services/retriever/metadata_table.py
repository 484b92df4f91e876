"""A shard's metadata, and the filters over it."""

import marshal
import threading
from collections.abc import Iterable

import numpy as np

from lookalike.v1.metadata_pb2 import Condition
from lookalike_services.core.arrays import Mask
from lookalike_services.core.metadata import Scalar, composed
from lookalike_services.retriever.metadata_column import Column

MOST_COLUMNS = 64


class MetadataTable:
    """Keeps each row's fields packed, and a column only for the keys that filters have named.

    A catalogue may have thousands of rare keys, and a column for each would dwarf its vectors.
    """

    def __init__(self) -> None:
        self.keys: set[str] = set()  # all that any row has had
        self._packed: list[bytes] = []
        self._columns: dict[str, Column] = {}
        self._columns_lock = threading.Lock()  # searches run side by side, and each may add one

    def set(self, row: int, metadata: dict[str, Scalar]) -> None:
        metadata = {composed(key): value for key, value in metadata.items()}
        self.keys.update(metadata)
        self._packed += [marshal.dumps({})] * (row + 1 - len(self._packed))
        self._packed[row] = marshal.dumps(metadata)
        for key, column in list(self._columns.items()):
            column.set(row, metadata.get(key))
            if column.is_bloated:
                del self._columns[key]

    def get(self, row: int, key: str) -> Scalar | None:
        value: Scalar | None = marshal.loads(self._packed[row]).get(composed(key))
        return value

    def kinds(self, key: str) -> list[str]:
        return self.column(key).kinds() if composed(key) in self.keys else []

    def select(self, where: Iterable[Condition]) -> Mask:
        passed = np.ones(len(self._packed), np.bool_)
        for condition in where:
            passed &= self.column(condition.key).test(condition)[: len(passed)] != condition.negate
        return passed

    def equal_to_any(self, key: str, values: list[Scalar]) -> Mask:
        return self.column(key).equal_to_any(values)[: len(self._packed)]

    def column(self, key: str) -> Column:
        key = composed(key)
        with self._columns_lock:
            column = self._columns.pop(key, None) or self._new_column(key)
            self._columns[key] = column  # the most recently used is last
            if len(self._columns) > MOST_COLUMNS:
                del self._columns[next(iter(self._columns))]
            return column

    def _new_column(self, key: str) -> Column:
        column = Column()
        for row in reversed(range(len(self._packed))):  # so that its arrays grow once
            column.set(row, self.get(row, key))
            if key not in self.keys:
                break
        return column
