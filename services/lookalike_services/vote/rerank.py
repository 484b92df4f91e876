"""Re-ranks the best candidates by how far their neighbourhoods overlap the query's."""

import numpy as np

from lookalike_services.core.arrays import Floats
from lookalike_services.vote.neighbours import inverse_root_degrees, neighbour_graph

POOL = 200
NEIGHBOURS = 24
DOUBLINGS = 4  # of the walk's length, from 1 step
# The share of its error that an image can lose. Below 1, so that a copy stays ahead of them all.
RELIEF = 0.9


def rerank(votes: Floats, vectors: Floats) -> Floats:
    """Scores in [0, 1] for the pool. None is below its vote, so the rest can follow unchanged.

    The dot product of two rows of `vectors` is the images' weighted similarity.
    """
    similarities = np.ones((len(votes) + 1,) * 2, np.float32)
    similarities[1:, 1:] = vectors @ vectors.T
    similarities[0, 1:] = similarities[1:, 0] = 2 * votes - 1  # undoes `equation.errors_of`
    reach = _diffuse(neighbour_graph(similarities, NEIGHBOURS))
    lengths = np.sqrt(np.einsum("ij,ij->i", reach, reach))
    overlap = reach[1:] @ reach[0] / (lengths[1:] * lengths[0])
    overlap = overlap.round(3)  # so that identical images still tie
    # If even the best is far, as from words, votes differ little and must not be drowned.
    relief = RELIEF * similarities[0, 1:].max(initial=0)
    return np.asarray(votes + (1 - votes) * relief * overlap, np.float32).clip(0, 1)


def _diffuse(links: Floats) -> Floats:
    """Row i tells where a walk from image i ends, if it rests on half of its steps."""
    scales = inverse_root_degrees(links)
    reach = links * (scales[:, None] * scales / 2) + 1e-9  # denormal numbers are slow
    np.fill_diagonal(reach, 0.5)
    for _ in range(DOUBLINGS):
        reach = reach @ reach.T
    return reach
