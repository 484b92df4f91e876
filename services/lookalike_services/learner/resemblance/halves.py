"""Kernels that read float16 vectors in place. Numba has no such type, so they take the bits."""

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.core.kernels import kernel

type Halves = NDArray[np.int16]


def warm_up() -> None:
    """Compiles the kernels, or loads them from Numba's cache."""
    halves, rows, zero = np.zeros((1, 1), np.int16), np.arange(1), np.zeros(1, np.float32)
    centred(halves, zero, rows)
    centred_products(halves, zero, zero, rows)


@kernel(inline="always")
def _widened(half):  # type: ignore[no-untyped-def]
    """A finite float16 as float32: its bits move up, and the exponent's bias is made good."""
    return np.int32((np.int32(half) << 13) & ~0x70000000).view(np.float32) * np.float32(2.0**112)


@kernel()
def centred(halves: Halves, centre: Floats, rows: Rows) -> NDArray[np.float64]:
    vectors = np.empty((len(rows), len(centre)))
    for at in range(len(rows)):
        vector = halves[rows[at]]
        for axis in range(len(centre)):
            vectors[at, axis] = _widened(vector[axis]) - centre[axis]
    return vectors


@kernel(fastmath={"reassoc", "contract"})
def centred_products(halves: Halves, centre: Floats, direction: Floats, rows: Rows) -> Floats:
    """`centred(...) @ direction`, each rounded the same whichever others come with it."""
    products = np.empty(len(rows), np.float32)
    for at in range(len(rows)):
        vector, total = halves[rows[at]], np.float32(0)
        for axis in range(len(centre)):
            total += (_widened(vector[axis]) - centre[axis]) * direction[axis]
        products[at] = total
    return products
