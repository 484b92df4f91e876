"""Equation 1 of Rodrigues, Albuquerque and Gomes, with a weight for each classifier."""

import numpy as np
from numpy.typing import ArrayLike

from lookalike_services.core.arrays import Floats


def errors_of(similarities: Floats) -> Floats:
    """QE in the default vote: the squared distance between unit vectors, scaled to [0, 1]."""
    return np.clip((1 - similarities) / 2, 0, 1)


def shares(errors: ArrayLike, layers: ArrayLike, depths: ArrayLike, weights: ArrayLike) -> Floats:
    """The terms of Eq. 1, `(1 - QE_gi) * LC_gi / LT_g`; their sum over axis 0 is the vote `v_i`.

    `errors` (QE) and `layers` (LC) are [classifiers, images]; `depths` (LT) and `weights` are
    [classifiers]. A classifier that did not return an image gives it an error of 1.
    """
    qe, lc = np.asarray(errors, np.float32), np.asarray(layers, np.float32)
    lt, weight = np.asarray(depths, np.float32)[:, None], np.asarray(weights, np.float32)[:, None]
    return weight * (1 - qe) * (lc / lt)
