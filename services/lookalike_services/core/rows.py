"""Numbers the images that a service holds in memory, so that it can keep them in arrays."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Mask, Rows


def key_of(image_id: str) -> int:
    """A stable 64-bit hash. It picks the image's partition, and names it between services."""
    return int.from_bytes(hashlib.blake2b(image_id.encode(), digest_size=8).digest(), "little")


def grown[Item: np.generic](array: NDArray[Item], length: int) -> NDArray[Item]:
    """The array, or a copy padded with zeros if it has fewer than `length` rows."""
    if len(array) >= length:
        return array
    larger = np.zeros((length + length // 8, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class RowNumbers:
    """Gives each id a row, densely from 0, and reuses the rows of those that leave."""

    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.ids: list[str] = []  # by row; empty where a row is free
        self._keys = np.zeros(0, np.uint64)
        self._held = np.zeros(0, np.bool_)
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self.row_of)

    @property
    def keys(self) -> NDArray[np.uint64]:
        return self._keys[: len(self.ids)]

    @property
    def held(self) -> Mask:
        return self._held[: len(self.ids)]

    def assign(self, ids: Sequence[str]) -> Rows:
        for image_id in ids:
            if image_id not in self.row_of:
                if not self._free:
                    self._free.append(len(self.ids))
                    self.ids.append("")
                row = self.row_of[image_id] = self._free.pop()
                self.ids[row] = image_id
        rows = self.find(ids)
        self._keys = grown(self._keys, len(self.ids))
        self._held = grown(self._held, len(self.ids))
        self._keys[rows] = [key_of(image_id) for image_id in ids]
        self._held[rows] = True
        return rows

    def release(self, ids: Iterable[str]) -> Rows:
        """Returns the rows that were held."""
        rows = [self.row_of.pop(image_id) for image_id in ids if image_id in self.row_of]
        for row in rows:
            self.ids[row] = ""
        self._free += rows
        self._held[rows] = False
        return np.array(rows, np.intp)

    def find(self, ids: Iterable[str]) -> Rows:
        """The rows of those ids that are held."""
        return np.array([self.row_of[each] for each in ids if each in self.row_of], np.intp)

    def among(self, packed_keys: bytes) -> Mask:
        return np.isin(self.keys, np.frombuffer(packed_keys, "<u8")) & self.held
