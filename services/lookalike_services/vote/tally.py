"""Counts the vote: in a shard to choose its candidates, then in the orchestrator over all."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.vote.equation import shares


def tally(
    errors: Floats, layers: ArrayLike, depths: Sequence[int], weights: ArrayLike, *, paper: bool
) -> Floats:
    """Each classifier's share of each image's vote. Only the paper's vote favours deep layers."""
    return shares(errors, layers if paper else np.array(depths)[:, None], depths, weights)


def best_first(scores: Floats, copies: Mask, id_at: Callable[[int], str], count: int) -> Rows:
    """The positions of the `count` best: copies of the query, then by score. Ties break by id."""
    cut = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    contenders = np.flatnonzero(copies | (scores >= cut))
    keys = -scores[contenders], ~copies[contenders]
    order = np.lexsort(keys)
    if not np.diff(keys[0][order]).all():  # only then are the ids worth reading
        ids = np.array([*map(id_at, contenders.tolist())], np.object_)
        order = np.lexsort((ids, *keys))
    return contenders[order[:count]]
