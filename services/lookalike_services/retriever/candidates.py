"""How a shard's classifiers respond to a query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.retriever.shard import Classifier, Shard
from lookalike_services.vote.equation import errors_of

# Up to this many times the candidates wanted, scoring every image is as quick as proposing.
EXHAUSTIVE_FACTOR = 8


class Voter(NamedTuple):
    classifier: Classifier
    query: Floats
    weight: float
    leads: bool


class Scope(NamedTuple):
    """The rows that a search may return."""

    shard: Shard
    passed: Mask | None  # None without a filter, so that nothing then grows with the shard
    excluded: Rows

    def size(self) -> int:
        return len(self.shard) if self.passed is None else int(np.count_nonzero(self.passed))

    def admits(self, rows: Rows) -> Mask:
        others: Mask = (rows != self.excluded[:, None]).all(axis=0)
        return others if self.passed is None else others & self.passed[rows]


class Responses(NamedTuple):
    """QE and LC of Eq. 1, as [voters, candidates]."""

    rows: Rows
    errors: Floats
    layers: NDArray[np.uint8]


def from_own_leaves(voters: list[Voter], scope: Scope) -> Responses:
    """As in the paper: each classifier returns the images of the leaf that the query falls into."""
    leaves = [voter.classifier.leaves.leaf(voter.query) for voter in voters]
    rows = np.unique(np.concatenate([members for members, _, _ in leaves]))
    errors = np.ones((len(voters), len(rows)), np.float32)
    layers = np.zeros(errors.shape, np.uint8)
    for voter, (members, member_errors, layer) in enumerate(leaves):
        places = np.searchsorted(rows, members)
        errors[voter, places], layers[voter, places] = member_errors, layer
    kept = scope.admits(rows)
    return Responses(rows[kept], errors[:, kept], layers[:, kept])


def from_nearby_leaves(voters: list[Voter], scope: Scope, count: int, also: Rows) -> Responses:
    """The leading classifiers each propose `count` images, and every classifier scores them all."""
    if scope.size() <= EXHAUSTIVE_FACTOR * count:
        rows = np.flatnonzero(scope.shard.rows.held if scope.passed is None else scope.passed)
    else:
        proposals = [
            classifier.leaves.nearest(query, count + len(scope.excluded), scope.passed)
            for classifier, query, _, leads in voters
            if leads
        ]
        rows = np.unique(np.concatenate([also, *proposals]))
    rows = rows[scope.admits(rows)]
    errors = [errors_of(each.classifier.leaves.similarities(each.query, rows)) for each in voters]
    layers = [voter.classifier.leaves.layers(rows) for voter in voters]
    return Responses(rows, np.array(errors, np.float32), np.array(layers, np.uint8))
