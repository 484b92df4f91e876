"""Describes a picture by how some measurements, taken on a grid, vary together across it."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats

CELLS = 32
NOISE_VARIANCE = 1e-4  # keeps the logarithm finite, and steady, for flat pictures
USUAL_VARIANCE = 3e-3  # becomes 0, so that what all pictures share is small

_DOWN, _ACROSS = np.meshgrid(*[np.linspace(-0.5, 0.5, CELLS)] * 2, indexing="ij")
# Height and distance from the middle, which a mirror image leaves as they are.
PLACES = (_DOWN, np.hypot(_DOWN, _ACROSS))


def by_cell(plane: NDArray[Any]) -> Floats:
    return np.asarray(cv2.resize(plane, (CELLS, CELLS), interpolation=cv2.INTER_AREA), np.float32)


def log_covariance(measurements: Sequence[Floats]) -> Floats:
    """Half the matrix logarithm of the covariance of the measurements and places, and the means.

    Covariances lie on a curved surface. Their logarithms can be compared as plain vectors.
    """
    table = np.array([*measurements, *PLACES]).reshape(-1, CELLS * CELLS)
    variances, axes = np.linalg.eigh(np.cov(table))
    logarithm = (axes * np.log((variances + NOISE_VARIANCE) / USUAL_VARIANCE)) @ axes.T
    above = logarithm[~np.tri(len(table), dtype=bool)]
    means = table[: len(measurements)].mean(axis=1)
    # Each entry above the diagonal stands for two.
    return np.concatenate([above, logarithm.diagonal() / 2**0.5, means], dtype=np.float32)
