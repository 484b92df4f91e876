"""One shard's answer to a search."""

from collections.abc import Iterable

import numpy as np

from lookalike.v1.metadata_pb2 import Condition, Value
from lookalike.v1.search_pb2 import VOTING_PAPER
from lookalike_services.core.arrays import Floats, Mask
from lookalike_services.core.features import unpack
from lookalike_services.core.metadata import value_of
from lookalike_services.internal.v1.retriever_pb2 import Kinds, SearchRequest, SearchResponse
from lookalike_services.retriever.candidates import (
    Scope,
    Voter,
    from_nearby_leaves,
    from_own_leaves,
)
from lookalike_services.retriever.shard import Classifier, Shard
from lookalike_services.vote.tally import best_first, tally
from lookalike_services.vote.weights import leaders


def search(shard: Shard, request: SearchRequest) -> SearchResponse:
    names = sorted(request.weights)
    reply = SearchResponse(
        generation=shard.generation,
        image_count=len(shard),
        missing={name: shard.missing(name) for name in names if shard.missing(name)},
        kinds=kinds_under(shard, request.where),
    )
    if reply.missing:
        return reply

    leading = leaders(request.weights)
    voters = []
    for name in names:
        each = shard.classifiers[name]
        voters.append(Voter(each, _aim(each, request), request.weights[name], name in leading))
    scope = Scope(shard, _passed(shard, request), shard.rows.find(request.exclude_ids))
    copies = shard.copies_of(request.copies_of)
    if paper := request.vote == VOTING_PAPER:
        rows, errors, layers = from_own_leaves(voters, scope)
    else:
        rows, errors, layers = from_nearby_leaves(voters, scope, request.depth, copies)
    depths = [voter.classifier.leaves.ghsom.depth for voter in voters]
    votes = tally(errors, layers, depths, [voter.weight for voter in voters], paper=paper).sum(0)
    is_copy = np.isin(rows, copies)
    best = best_first(votes, is_copy, lambda at: shard.rows.ids[rows[at]], request.depth)

    chosen = rows[best]
    reply.ids.extend([shard.rows.ids[row] for row in chosen.tolist()])
    reply.copies = is_copy[best].tobytes()
    if request.group_by:
        groups = (shard.metadata.get(row, request.group_by) for row in chosen.tolist())
        reply.groups.extend(Value() if group is None else value_of(group) for group in groups)
    for position, (name, voter) in enumerate(zip(names, voters, strict=True)):
        ballot = reply.ballots[name]
        ballot.depth = depths[position]
        ballot.errors = errors[position, best].tobytes()
        ballot.layers = layers[position, best].tobytes()
        if request.with_vectors and voter.leads:
            codes, scales = voter.classifier.leaves.codes(chosen)
            ballot.codes, ballot.scales = codes.tobytes(), scales.tobytes()
    return reply


def kinds_under(shard: Shard, where: Iterable[Condition]) -> dict[str, Kinds]:
    return {each.key: Kinds(names=shard.metadata.column(each.key).kinds()) for each in where}


def _passed(shard: Shard, request: SearchRequest) -> Mask | None:
    if request.HasField("only_keys"):
        return shard.select(request.where) & shard.rows.among(request.only_keys)
    return shard.select(request.where) if request.where else None


def _aim(classifier: Classifier, request: SearchRequest) -> Floats:
    name, size = classifier.feature.name, classifier.feature.dimensions
    examples = [each.by_classifier[name] for each in (*request.like, *request.unlike)]
    vectors, words = unpack(examples, size), request.words.by_classifier.get(name)
    like, unlike = vectors[: len(request.like)], vectors[len(request.like) :]
    return classifier.calibration.aim(like, unlike, unpack([words], size)[0] if words else None)
