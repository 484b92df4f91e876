"""Re-ranks the best candidates by their neighbourhood."""

import numpy as np

from lookalike_services.arrays import Floats

POOL = 160


def rerank(votes: Floats, vectors: Floats) -> Floats:
    """New scores for the pool, none of them below its worst vote."""
    if len(votes) < 3:
        return votes
    nearest = np.argsort(-(vectors @ vectors.T), axis=1)[:, :4]
    return np.asarray((votes + votes[nearest].mean(axis=1)) / 2, np.float32)
