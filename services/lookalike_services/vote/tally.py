"""Counts the vote: in a shard to choose its candidates, then in the orchestrator over all."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.vote.equation import shares


class Tally(NamedTuple):
    """As [classifiers, images]. An image's vote is the sum of its shares."""

    weights: NDArray[np.float64]
    shares: Floats


def tally(
    errors: Floats,
    layers: NDArray[np.uint8],
    depths: Sequence[int],
    weights: Sequence[float],
    *,
    paper: bool,
) -> Tally:
    """A layer of 0 means that the classifier did not return the image.

    Only the paper's vote favours deep layers, and counts it against an image that it was not
    returned. In the others that image lacks the feature, and is judged by those that it has.
    """
    counted = shares(errors, layers if paper else np.array(depths)[:, None], depths, weights)
    by_image = np.array(weights)[:, None].repeat(layers.shape[1], axis=1)
    if paper or layers.all():
        return Tally(by_image, counted)
    by_image *= layers > 0
    present = np.where(layers.all(axis=0), 1, by_image.sum(axis=0))
    return Tally(by_image / present, np.asarray(counted / present, np.float32))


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
