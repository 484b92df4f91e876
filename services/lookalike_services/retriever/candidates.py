"""How a shard's classifiers respond to a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.arrays import Floats, Mask, Rows
from lookalike_services.retriever.shard import Classifier
from lookalike_services.vote.equation import errors_of

# Up to this many times the candidates wanted, scoring every image is as quick as proposing.
EXHAUSTIVE_FACTOR = 8


class Voter(NamedTuple):
    classifier: Classifier
    query: Floats
    weight: float
    leads: bool


class Responses(NamedTuple):
    """QE and LC of Eq. 1, as [voters, candidates]."""

    rows: Rows
    errors: Floats
    layers: NDArray[np.uint8]


def from_own_leaves(voters: list[Voter], allowed: Mask) -> Responses:
    """As in the paper: each classifier returns the images of the leaf that the query falls into."""
    leaves = [voter.classifier.leaves.leaf(voter.query) for voter in voters]
    rows = np.unique(np.concatenate([members for members, _, _ in leaves]))
    errors = np.ones((len(voters), len(rows)), np.float32)
    layers = np.zeros(errors.shape, np.uint8)
    for voter, (members, member_errors, layer) in enumerate(leaves):
        places = np.searchsorted(rows, members)
        errors[voter, places], layers[voter, places] = member_errors, layer
    kept = allowed[rows]
    return Responses(rows[kept], errors[:, kept], layers[:, kept])


def from_nearby_leaves(voters: list[Voter], allowed: Mask, count: int, also: Rows) -> Responses:
    """The leading classifiers each propose `count` images, and every classifier scores them all."""
    if np.count_nonzero(allowed) <= EXHAUSTIVE_FACTOR * count:
        rows = np.flatnonzero(allowed)
    else:
        proposals = [
            classifier.leaves.nearest(query, count, allowed)
            for classifier, query, _, leads in voters
            if leads
        ]
        rows = np.unique(np.concatenate([also, *proposals]))
    errors = [errors_of(each.classifier.leaves.similarities(each.query, rows)) for each in voters]
    layers = [voter.classifier.leaves.layers(rows) for voter in voters]
    return Responses(rows, np.array(errors, np.float32), np.array(layers, np.uint8))
