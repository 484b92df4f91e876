"""The GHSOM's growth rule: a map grows in width under tau1, and the hierarchy in depth under tau2.

qe is a unit's quantization error: the sum of its vectors' distances from its weight.
"""

import math
from dataclasses import dataclass

import numpy as np

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.vote.calibration import unit

TAU1 = 0.05  # gives maps of about 4x4 units
TAU2 = 0.04
FEWEST_TO_EXPAND = 32  # under tau2 alone, a small collection would get leaves of one or two


def leaf_limit(population: int) -> float:
    """The most vectors a leaf should hold. It balances choosing leaves against reading them."""
    return max(64, 2.5 * math.cbrt(population))


@dataclass(frozen=True)
class GrowthRules:
    """When growth stops. Sizes count vectors of the sample."""

    tau1: float
    tau2: float
    layer0_error: float
    leaf_limit: float

    def map_grows(self, errors: Floats, sizes: Rows, parent_error: float) -> bool:
        """MQE > tau1 * qe of the parent, where MQE is the mean qe of the occupied units."""
        return bool(errors[sizes > 0].mean() > self.tau1 * parent_error)

    def units_expand(self, errors: Floats, sizes: Rows) -> Mask:
        """Which units get a child map: qe > tau2 * qe of layer 0, or too many for a leaf."""
        too_coarse = (errors > self.tau2 * self.layer0_error) & (sizes >= FEWEST_TO_EXPAND)
        return too_coarse | (sizes > self.leaf_limit)

    def most_units(self, size: int) -> float:
        """A map is wide enough once its units are half-full leaves."""
        return 2 * size / self.leaf_limit


def insert_line(grid: Floats, errors: Floats) -> Floats:
    """Insert a row or column between the unit of greatest error and its least similar neighbour."""
    row, column = divmod(int(errors.argmax()), grid.shape[1])
    beside = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    other_row, other_column = min(
        ((r, c) for r, c in beside if 0 <= r < grid.shape[0] and 0 <= c < grid.shape[1]),
        key=lambda place: float(grid[place] @ grid[row, column]),
    )
    axis, gap = (0, max(row, other_row)) if other_row != row else (1, max(column, other_column))
    between = unit(grid.take(gap - 1, axis) + grid.take(gap, axis))
    return np.insert(grid, gap, between, axis)
