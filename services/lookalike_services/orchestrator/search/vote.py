"""Merges the shards' candidates for one query, counts the vote and re-ranks the best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lookalike.v1.search_pb2 import VOTING_PAPER, VOTING_RERANKED
from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.internal.v1.retriever_pb2 import Candidates, Query
from lookalike_services.vote.rerank import POOL, rerank
from lookalike_services.vote.tally import Tally, best_first, tally


class Outcome(NamedTuple):
    """One round's candidates from all shards. The tables are [voters, candidates]."""

    ids: list[str]
    groups: list[str]  # empty without `group_by`
    scores: Floats
    order: Rows  # positions of the best, best first
    classifiers: list[str]
    depths: list[int]
    errors: Floats
    layers: NDArray[np.uint8]
    tally: Tally


def count_vote(query: Query, shards: Sequence[Candidates], depth: int) -> Outcome:
    voters = range(len(query.voters))
    ids = [image_id for shard in shards for image_id in shard.ids[:]]
    copies = np.frombuffer(b"".join(shard.copies for shard in shards), np.bool_)
    errors = np.array([_joined(shards, voter, "errors", np.float32) for voter in voters])
    layers = np.array([_joined(shards, voter, "layers", np.uint8) for voter in voters])
    depths = [scores.depth for scores in shards[0].scores]
    weights = [voter.weight for voter in query.voters]

    counted = tally(errors, layers, depths, weights, paper=query.vote == VOTING_PAPER)
    scores = counted.shares.sum(axis=0)
    order = best_first(scores, copies, ids.__getitem__, depth)
    if query.vote == VOTING_RERANKED and depth == POOL and len(order):
        reranked = np.full_like(scores, -1)
        reranked[order] = rerank(scores[order], _leading_vectors(query, shards, order))
        scores = np.where(copies, np.float32(1), reranked)
        order = best_first(scores, copies, ids.__getitem__, len(order))

    groups = [group for shard in shards for group in shard.groups]
    names = [voter.feature for voter in query.voters]
    return Outcome(ids, groups, scores, order, names, depths, errors, layers, counted)


def _leading_vectors(query: Query, shards: Sequence[Candidates], positions: Rows) -> Floats:
    """Joined so that a dot product is the weighted sum of the leaders' similarities."""
    leading = {at: voter.weight for at, voter in enumerate(query.voters) if voter.leads}
    parts = []
    for voter, weight in leading.items():
        scales = _joined(shards, voter, "scales", np.float32)
        codes = _joined(shards, voter, "codes", np.int8).reshape(len(scales), -1)
        share = weight / sum(leading.values())
        parts.append(codes[positions] * (scales[positions, None] * share**0.5))
    return np.hstack(parts)


def _joined(shards: Sequence[Candidates], voter: int, part: str, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(b"".join(getattr(shard.scores[voter], part) for shard in shards), dtype)
