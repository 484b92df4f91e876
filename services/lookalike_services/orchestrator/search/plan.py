"""Fixes all that the shards will be asked, so that nothing changes while they answer."""

from collections.abc import Sequence

from lookalike.v1.search_pb2 import VOTING_PAPER, VOTING_PLAIN, VOTING_RERANKED, SearchRequest
from lookalike_services.core.features import features_of, supplied_dimensions, vector_fields
from lookalike_services.core.metadata import composed, metadata_of, value_of
from lookalike_services.internal.v1.extractor_pb2 import EmbedTextRequest
from lookalike_services.internal.v1.learner_pb2 import ConceptDraft
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.internal.v1.retriever_pb2 import Query, Voter
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.search.weights import WORDS_FEATURE, voting_weights
from lookalike_services.store.images import Entry
from lookalike_services.vote.weights import leaders

type Plan = tuple[Query, ...]


def make_plan(
    backend: Backend,
    collection: CollectionRecord,
    requests: Sequence[SearchRequest],
    examples: Sequence[list[Entry]],
) -> Plan:
    """A query for each request, given its examples."""
    texts, concepts = {each.text for each in requests}, {each.concept for each in requests}
    words = {text: _embed(backend, collection, text) for text in texts if text}
    matches = {name: _match(backend, collection, name) for name in concepts if name}
    return tuple(
        _query(collection, request, entries, words.get(request.text), matches.get(request.concept))
        for request, entries in zip(requests, examples, strict=True)
    )


def _query(
    collection: CollectionRecord,
    request: SearchRequest,
    examples: list[Entry],
    words: bytes | None,
    only_keys: bytes | None,
) -> Query:
    like = examples[: len(request.like)]
    voters = _voters(collection, request, examples, words)
    # Whoever brings their own model expects its nearest vectors.
    all_supplied = {voter.feature for voter in voters} <= supplied_dimensions(collection).keys()
    vote = request.vote or (VOTING_PLAIN if all_supplied else VOTING_RERANKED)
    return Query(
        voters=voters,
        vote=vote,
        where=request.where,
        only_keys=only_keys,
        exclude_ids=[example.id for example in examples if example.id],
        copies_of=[e.record.sha256 for e in like if e.record.sha256 and vote != VOTING_PAPER],
        group_by=request.group_by,
        exclude_groups=[
            value_of(value)
            for example in like
            if request.group_by and example.id
            for key, value in metadata_of(example.id, example.record).items()
            if composed(key) == composed(request.group_by)
        ],
    )


def _voters(
    collection: CollectionRecord, request: SearchRequest, examples: list[Entry], words: bytes | None
) -> list[Voter]:
    vectors = {
        name: [vector for example in examples if (vector := example.vector(feature))]
        for name, feature in features_of(collection).items()
        if request.like or name == WORDS_FEATURE
    }
    available = [name for name in vectors if len(vectors[name]) == len(examples)]
    weights = voting_weights(collection, request, available)
    leading, likes = leaders(weights), len(request.like)
    return [
        Voter(
            feature=name,
            weight=weights[name],
            leads=name in leading,
            like=b"".join(vectors[name][:likes]),
            unlike=b"".join(vectors[name][likes:]),
            words=words if name == WORDS_FEATURE else None,
        )
        for name in sorted(weights)
    ]


def _embed(backend: Backend, collection: CollectionRecord, text: str) -> bytes:
    request = EmbedTextRequest(text=text, field=vector_fields(collection)[WORDS_FEATURE])
    return backend.extractor.call(backend.extractor.stub.EmbedText, request).vector


def _match(backend: Backend, collection: CollectionRecord, concept: str) -> bytes:
    return backend.learners.matching_keys(ConceptDraft(collection=collection, concept=concept))
