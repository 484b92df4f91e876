"""The neighbour graph, along which both re-ranking and a concept's resemblance spread."""

import numpy as np

from lookalike_services.core.arrays import Floats

ROUNDING = 1e-5  # more than the noise of a matrix product, which must not part identical images


def neighbour_graph(similarities: Floats, neighbours: int) -> Floats:
    """Symmetric links that tie each image to its nearest, the more strongly the nearer."""
    first_outside = max(len(similarities) - neighbours - 2, 0)
    outside = np.partition(similarities, first_outside, axis=1)[:, first_outside, None]
    links = np.maximum(similarities - (outside + ROUNDING), 0)
    links *= np.square(np.square(np.maximum(similarities, 0)))
    np.fill_diagonal(links, 0)
    links *= inverse_root_degrees(links)[:, None]  # or dense clusters would outweigh sparse ones
    return np.asarray(links + links.T, np.float32)


def inverse_root_degrees(links: Floats) -> Floats:
    return np.asarray((links.sum(axis=1) + 1e-12) ** -0.5, np.float32)
