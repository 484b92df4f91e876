"""Supplied vectors in 16 bits, for scoring the candidates that the leaves propose.

They are not centred as built-in ones are, so they may differ by less than int8 can tell.
"""

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.core.rows import grown

SCALE = 32767


class FineVectors:
    def __init__(self, dimensions: int) -> None:
        self._codes = np.zeros((0, dimensions), np.int16)

    def put(self, rows: Rows, unit_vectors: Floats) -> None:
        self._codes = grown(self._codes, int(rows.max()) + 1)
        self._codes[rows] = np.rint(unit_vectors * SCALE)

    def errors(self, query: Floats, rows: Rows) -> Floats:
        """As `errors_of`, but from differences, which rounding disturbs far less than products."""
        return _errors(self._codes, rows, query)


@kernel(fastmath=True)
def _errors(codes: NDArray[np.int16], rows: Rows, query: Floats) -> Floats:
    errors, step = np.empty(len(rows), np.float32), np.float32(1 / SCALE)
    for at, row in enumerate(rows):
        total = np.float32(0)
        for axis in range(len(query)):
            difference = np.float32(codes[row, axis]) * step - query[axis]
            total += difference * difference
        errors[at] = min(float(total) / 4, 1)
    return errors
