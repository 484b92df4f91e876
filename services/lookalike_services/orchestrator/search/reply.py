"""Turns rankings into the hits that callers get, each with its terms of Eq. 1."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from lookalike.v1.images_pb2 import Image
from lookalike.v1.search_pb2 import Hit, SearchManyResponse, SearchResponse
from lookalike_services.core import limits
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.orchestrator.image_messages import images_of
from lookalike_services.orchestrator.paging import first_reply, in_replies
from lookalike_services.orchestrator.search.ranking import Ranked, Ranking
from lookalike_services.store import Store


def page_of(store: Store, collection: CollectionRecord, ranking: Ranking) -> SearchResponse:
    images = _images(store, collection, [ranking])
    hits = first_reply(_hit(ranking, each, images) for each in _existing(ranking, images))
    reply = SearchResponse(hits=hits, generation=ranking.generation)
    sent = list(islice(_existing(ranking, images), len(hits)))
    if sent and _has_more(ranking, sent[-1]):
        reply.next_page_token = ranking.after.token_after((e.name for e in sent), sent[-1].score)
    return reply


def results_of(
    store: Store, collection: CollectionRecord, rankings: Sequence[Ranking], first: int
) -> Iterator[SearchManyResponse.Result]:
    """`first` is the position of the first ranking's search in the request."""
    images = _images(store, collection, rankings)
    for search, ranking in enumerate(rankings, first):
        sent = list(_existing(ranking, images))
        more = bool(sent) and len(sent) < limits.RESULT_DEPTH and _has_more(ranking, sent[-1])
        for hits in in_replies(_hit(ranking, each, images) for each in sent) if sent else [[]]:
            yield SearchManyResponse.Result(search=search, hits=hits, more=more)


def _images(
    store: Store, collection: CollectionRecord, rankings: Sequence[Ranking]
) -> dict[str, Image]:
    """Those that the replies need, by id. Spare ones are read only if some have been deleted."""
    wanted = list({each.id for ranking in rankings for each in ranking.images[: ranking.count]})
    images = images_of(store, collection, wanted)
    if len(images) < len(wanted):
        spare = [each.id for ranking in rankings for each in ranking.images[ranking.count :]]
        images |= images_of(store, collection, spare)
    return images


def _existing(ranking: Ranking, images: Mapping[str, Image]) -> Iterator[Ranked]:
    return islice((each for each in ranking.images if each.id in images), ranking.count)


def _has_more(ranking: Ranking, last_sent: Ranked) -> bool:
    return last_sent is not ranking.images[-1] or not ranking.is_complete


def _hit(ranking: Ranking, ranked: Ranked, images: Mapping[str, Image]) -> Hit:
    hit, outcome = Hit(image=images[ranked.id], score=ranked.score), ranked.outcome
    hit.copies = ranking.copies.get(ranked.id, 0)
    tables = outcome.errors, outcome.layers, *outcome.tally
    terms = (table[:, ranked.position].tolist() for table in tables)
    for name, depth, error, layer, weight, share in zip(
        outcome.classifiers, outcome.depths, *terms, strict=True
    ):
        hit.votes.add(
            classifier=name, layers=depth, error=error, layer=layer, weight=weight, share=share
        )
    return hit
