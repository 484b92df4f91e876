"""A trained GHSOM, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Codes, Floats

type Numbers = NDArray[np.int32]
NONE = -1  # in place of the number of a map, unit, row or slot


@dataclass(frozen=True, eq=False)
class Ghsom:
    """Maps are numbered breadth first from the top map, 0. Units run map by map, row by row."""

    shapes: Numbers  # [maps, 2]: rows and columns
    first_units: Numbers  # [maps + 1]
    weights: Codes  # [units, dimensions]
    scales: Floats  # [units]: what makes each weight a unit vector
    child_maps: Numbers  # [units]: NONE for a leaf
    layers: Numbers  # [units]: 1 in the top map
    gains: Floats  # [units]: how much more similar a unit's vectors are to their leaves than to it

    @classmethod
    def single_leaf(cls, dimensions: int) -> Ghsom:
        """One unit that wins every vector, so that search is exact."""
        return cls(
            shapes=np.ones((1, 2), np.int32),
            first_units=np.arange(2, dtype=np.int32),
            weights=np.zeros((1, dimensions), np.int8),
            scales=np.zeros(1, np.float32),
            child_maps=np.full(1, NONE, np.int32),
            layers=np.ones(1, np.int32),
            gains=np.zeros(1, np.float32),
        )

    @property
    def dimensions(self) -> int:
        return int(self.weights.shape[1])

    @property
    def depth(self) -> int:
        """The number of layers, LT in Eq. 1."""
        return int(self.layers[-1])

    def units(self, map_number: int) -> range:
        return range(self.first_units[map_number], self.first_units[map_number + 1])

    def leaves_below(self, unit: int) -> Iterator[int]:
        """The leaves that a unit leads to. A leaf leads to itself."""
        if self.child_maps[unit] == NONE:
            yield unit
        else:
            for child in self.units(self.child_maps[unit]):
                yield from self.leaves_below(child)
