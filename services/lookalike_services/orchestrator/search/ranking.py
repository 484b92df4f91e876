"""Merges the shards' responses, counts the vote and re-ranks the best."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lookalike.v1.search_pb2 import VOTING_PAPER, VOTING_UNSPECIFIED, Hit
from lookalike_services.core import limits
from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.internal.v1.retriever_pb2 import SearchRequest, SearchResponse
from lookalike_services.orchestrator.retrievers import Retrievers
from lookalike_services.orchestrator.search.query import Query
from lookalike_services.orchestrator.search.weights import empty_collection
from lookalike_services.vote.rerank import POOL, rerank
from lookalike_services.vote.tally import best_first, tally
from lookalike_services.vote.weights import leaders

# The shards are always asked for these many candidates in turn, and each round only appends to
# the one before. That is what makes a short list the start of a longer one.
DEPTHS = (POOL, 1_000, limits.RESULT_DEPTH)


class Round:
    """One round's responses from all shards."""

    def __init__(self, request: SearchRequest, replies: list[SearchResponse]) -> None:
        self._replies = replies
        self._names = sorted(request.weights)
        self._weights = [request.weights[name] for name in self._names]
        self._depths = [replies[0].ballots[name].depth for name in self._names]
        self._errors = np.array([self._joined(name, "errors", np.float32) for name in self._names])
        self._layers = np.array([self._joined(name, "layers", np.uint8) for name in self._names])
        paper = request.vote == VOTING_PAPER
        self._shares = tally(self._errors, self._layers, self._depths, self._weights, paper=paper)
        self._copies = np.frombuffer(b"".join(reply.copies for reply in replies), np.bool_)
        self.generation = replies[0].generation
        self.ids = [image_id for reply in replies for image_id in reply.ids[:]]
        self.groups = [group for reply in replies for group in reply.groups]
        self.scores: Floats = self._shares.sum(axis=0)
        self.order = self._best(request.depth)
        if request.with_vectors and len(self.order):
            self._rerank()

    def explain(self, position: int, hit: Hit) -> None:
        """Gives a hit each classifier's term of Eq. 1."""
        terms = (
            table[:, position].tolist() for table in (self._errors, self._layers, self._shares)
        )
        for name, weight, depth, error, layer, share in zip(
            self._names, self._weights, self._depths, *terms, strict=True
        ):
            hit.votes.add(
                classifier=name, weight=weight, layers=depth, error=error, layer=layer, share=share
            )

    def _rerank(self) -> None:
        pool = self.order
        scores = np.full_like(self.scores, -1)
        scores[pool] = rerank(self.scores[pool], self._vectors(pool))
        scores[self._copies] = 1
        self.scores = scores
        self.order = self._best(len(pool))

    def _vectors(self, positions: Rows) -> Floats:
        """Joined so that a dot product is the weighted sum of the leaders' similarities."""
        parts = []
        for name, weight in leaders(dict(zip(self._names, self._weights, strict=True))).items():
            codes = self._joined(name, "codes", np.int8).reshape(len(self.ids), -1)
            scales = self._joined(name, "scales", np.float32)[positions, None] * weight**0.5
            parts.append(codes[positions] * scales)
        return np.hstack(parts)

    def _best(self, count: int) -> Rows:
        return best_first(self.scores, self._copies, self.ids.__getitem__, count)

    def _joined(self, classifier: str, part: str, dtype: DTypeLike) -> NDArray[Any]:
        packed = (getattr(reply.ballots[classifier], part) for reply in self._replies)
        return np.frombuffer(b"".join(packed), dtype)


class Ranked(NamedTuple):
    id: str
    score: float
    round: Round
    position: int


def rank(retrievers: Retrievers, query: Query) -> Iterator[Ranked]:
    """Best first, and one for each group. Asks the shards only as deep as it is read."""
    request = query.request
    if request.vote == VOTING_PAPER:
        request.ClearField("copies_of")
    seen: set[str | bytes] = set()
    ceiling = float("inf")
    for request.depth in DEPTHS:
        request.with_vectors = request.vote == VOTING_UNSPECIFIED and request.depth == POOL
        counted = Round(request, _poll(retrievers, query))
        request.generation = counted.generation
        for position in counted.order.tolist():
            image_id = counted.ids[position]
            group = counted.groups[position].SerializeToString() if counted.groups else b""
            if (group or image_id) not in seen:
                seen.add(group or image_id)
                ceiling = min(ceiling, float(counted.scores[position]))
                yield Ranked(image_id, ceiling, counted, position)
        if len(counted.order) < request.depth:
            return


def _poll(retrievers: Retrievers, query: Query) -> list[SearchResponse]:
    """The responses of those classifiers that every image has a vector for."""
    request, electorate = query.request, query.electorate
    while True:
        replies = retrievers.search(request)
        if not any(reply.image_count for reply in replies):
            raise empty_collection(request.collection)
        incomplete = {name for reply in replies for name in reply.missing}
        if not incomplete:
            return replies
        for name in sorted(incomplete):
            missing = sum(reply.missing[name] for reply in replies)
            electorate.excuse(name, f"{missing:,} of the collection's images have no vector for it")
        query.aim()
