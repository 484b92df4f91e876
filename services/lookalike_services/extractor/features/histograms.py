"""Histograms in the form in which they are compared."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lookalike_services.core.arrays import Floats, Pixels


def hellinger(counts: ArrayLike) -> Floats:
    """Square roots of the shares, so that Euclidean distance is the Hellinger distance."""
    flat = np.asarray(counts, np.float32).ravel()
    return np.sqrt(flat / (flat.sum() or 1))


def per_component(pixels: Pixels, bins: int, order: tuple[int, ...] = (0, 1, 2)) -> Floats:
    """One histogram for each colour component, end to end."""
    return hellinger([cv2.calcHist([pixels], [c], None, [bins], [0, 256]) for c in order])
