"""Which of a shard's images each way of voting considers, and their terms of Eq. 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.retriever.classifier import Classifier
from lookalike_services.retriever.shard import Shard

# Up to this many times the candidates wanted, scoring every image is as quick as proposing.
EXHAUSTIVE_FACTOR = 8


class Voter(NamedTuple):
    """A classifier, and the query as it sees it."""

    classifier: Classifier
    query: Floats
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


class Scored(NamedTuple):
    """Candidates, with QE and LC of Eq. 1 as [voters, candidates]."""

    rows: Rows
    errors: Floats
    layers: NDArray[np.uint8]

    def only(self, kept: Mask) -> Scored:
        if kept.all():
            return self
        return Scored(self.rows[kept], self.errors[:, kept], self.layers[:, kept])


def from_own_leaves(voters: list[Voter], scope: Scope) -> Scored:
    """As in the paper: each classifier returns the images of the leaf that the query falls into."""
    leaves = [voter.classifier.leaves.leaf(voter.query) for voter in voters]
    rows = np.unique(np.concatenate([members for members, _, _ in leaves]))
    errors = np.ones((len(voters), len(rows)), np.float32)
    layers = np.zeros(errors.shape, np.uint8)
    for voter, (members, member_errors, layer) in enumerate(leaves):
        places = np.searchsorted(rows, members)
        errors[voter, places], layers[voter, places] = member_errors, layer
    return Scored(rows, errors, layers).only(scope.admits(rows))


def from_nearby_leaves(voters: list[Voter], scope: Scope, count: int, also: Rows) -> Scored:
    """The leading classifiers each propose `count` images, and every classifier scores them all."""
    if scope.size() <= EXHAUSTIVE_FACTOR * count:
        rows = np.flatnonzero(scope.shard.rows.held if scope.passed is None else scope.passed)
    else:
        proposals = [
            classifier.leaves.nearest(query, count + len(scope.excluded), scope.passed)
            for classifier, query, _ in _proposers(voters, scope.shard)
        ]
        rows = np.unique(np.concatenate([also, *proposals]))
    rows = rows[scope.admits(rows)]
    errors, layers = zip(*(each.classifier.score(each.query, rows) for each in voters), strict=True)
    scored = Scored(rows, np.array(errors), np.array(layers))
    return scored.only(np.asarray(scored.layers.any(axis=0)))


def _proposers(voters: list[Voter], shard: Shard) -> list[Voter]:
    """All of them if no leader knows every image, or the rest could never be found."""
    leaders = [voter for voter in voters if voter.leads]
    return leaders if any(len(each.classifier.leaves) == len(shard) for each in leaders) else voters
