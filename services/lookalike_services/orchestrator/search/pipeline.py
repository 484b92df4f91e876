"""The path of a search, from the caller's requests to each one's ranking."""

from collections.abc import Sequence

from lookalike.v1.search_pb2 import SearchRequest, Voting
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.core.features import features_of
from lookalike_services.core.metadata import BY_BYTES
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.orchestrator import checks
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.search.copies import CopyFinder, exact_copies
from lookalike_services.orchestrator.search.examples import resolve_examples
from lookalike_services.orchestrator.search.page_token import Position
from lookalike_services.orchestrator.search.plan import make_plan
from lookalike_services.orchestrator.search.ranking import Ranking
from lookalike_services.orchestrator.search.vote import count_vote
from lookalike_services.vote.rerank import POOL

# The shards are always asked for these many candidates in turn, and each round only appends to
# the one before. That is what makes a short list the start of a longer one.
DEPTHS = (POOL, 1_000, limits.RESULT_DEPTH)


def search(
    backend: Backend,
    collection: CollectionRecord,
    requests: Sequence[SearchRequest],
    counts: Sequence[int],
    after: Position | None = None,
    find_copies: CopyFinder = exact_copies,
) -> list[Ranking]:
    """A ranking for each request, with at least its count of images if there are so many.

    `find_copies` serves those that ask for `distinct` pictures.
    """
    for request in requests:
        _check(collection, request)
    examples = resolve_examples(backend, collection, requests)
    plan = make_plan(backend, collection, requests, examples)

    rankings = [Ranking(count, after or Position()) for count in counts]
    generation = None
    for depth in DEPTHS:
        short = [at for at, ranking in enumerate(rankings) if ranking.is_short]
        if not short:
            break
        queries = [plan[at] for at in short]
        generation, answers = backend.retrievers.search(collection, queries, depth, generation)
        for at, query, by_shard in zip(short, queries, answers, strict=True):
            request, outcome = requests[at], count_vote(query, by_shard, depth)
            copies_of = None
            if request.distinct or (request.group_by == BY_BYTES and not any(outcome.groups)):
                finder = find_copies if request.distinct else exact_copies
                copies_of = finder(backend.store, collection, [*outcome.ids, *query.exclude_ids])
                rankings[at].leave_out_copies_of(query.exclude_ids)
            rankings[at].extend(outcome, depth, generation, copies_of)
    return rankings


def _check(collection: CollectionRecord, request: SearchRequest) -> None:
    check_limit("examples", len(request.like) + len(request.unlike), limits.QUERY_EXAMPLES)
    check_limit("bytes of text", len(request.text.encode()), limits.TEXT_BYTES)
    checks.check_filter(request.where)
    if not request.like and not request.text.strip():
        raise checks.invalid("a search needs words, or an example to resemble")
    if request.distinct and request.group_by:
        raise checks.invalid("ask for distinct pictures or group by a key, not both")
    if request.vote not in Voting.values():
        raise checks.invalid(f"there is no way of voting with the number {request.vote}")
    if not features_of(collection):
        raise checks.empty_collection(collection)
