"""The public SearchService."""

from collections.abc import Iterator
from itertools import islice

import grpc

from lookalike.v1 import search_pb2 as messages
from lookalike.v1.search_pb2_grpc import SearchServiceServicer
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, check_limit
from lookalike_services.core.features import features_of
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.internal.v1.retriever_pb2 import Place, SelectRequest, SurveyRequest
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import unknown_classifier
from lookalike_services.orchestrator.duplicates.groups import copies_of_image, groups_of_copies
from lookalike_services.orchestrator.image_messages import images_of, page_of_images
from lookalike_services.orchestrator.paging import first_reply, in_replies, offset_of, page_size
from lookalike_services.orchestrator.search.query import Query
from lookalike_services.orchestrator.search.ranking import rank


class Search(SearchServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._store = backend.store

    def Search(
        self, request: messages.SearchRequest, context: grpc.ServicerContext
    ) -> messages.SearchResponse:
        start, size = offset_of(request.page_token), page_size(request.page_size, default=10)
        check_limit("results", start + 1, limits.RESULT_DEPTH)
        collection = self._store.collections.get(request.collection)
        ranking = rank(self._backend.retrievers, Query(self._backend, collection, request))
        reply = messages.SearchResponse()
        hits = reply.hits
        places: list[int] = []
        rest = islice(enumerate(ranking), start, limits.RESULT_DEPTH)
        # An image may be deleted after it was ranked; the next one then takes its place.
        while page := list(islice(rest, size - len(hits))):
            images = images_of(self._store, collection, [ranked.id for _, ranked in page])
            for place, (image_id, score, counted, position) in page:
                reply.generation = counted.generation
                if image := images.get(image_id):
                    counted.explain(position, hits.add(image=image, score=score))
                    places.append(place)
        del hits[len(first_reply(hits)) :]
        may_continue = len(hits) < len(places) or len(hits) == size
        if may_continue and (following := places[len(hits) - 1] + 1) < limits.RESULT_DEPTH:
            reply.next_page_token = str(following)
        return reply

    def FindDuplicates(
        self, request: messages.FindDuplicatesRequest, context: grpc.ServicerContext
    ) -> Iterator[messages.FindDuplicatesResponse]:
        collections = [self._store.collections.get(request.collection)]
        if request.HasField("other_collection") and request.other_collection != request.collection:
            collections.append(self._store.collections.get(request.other_collection))
        groups = (
            [copies_of_image(self._backend, collections[0], request.data)]
            if request.HasField("data")
            else groups_of_copies(self._store, collections)
        )
        for group in groups:
            for part, members in enumerate(in_replies(group)):
                yield messages.FindDuplicatesResponse(members=members, continues=part > 0)

    def GetMap(
        self, request: messages.GetMapRequest, context: grpc.ServicerContext
    ) -> messages.GetMapResponse:
        wanted = request.generation if request.HasField("generation") else None
        shards = self._backend.retrievers.survey(
            SurveyRequest(
                collection=self._with_classifier(request.collection, request.classifier),
                generation=wanted,
                classifier=request.classifier,
                map=request.map,
            )
        )
        if wanted not in (None, shards[0].generation):
            raise ServiceError(Reason.MAP_RETRAINED, "the maps have been trained again")
        whole = shards[0].map
        for at, unit in enumerate(whole.units):
            unit.image_count = sum(shard.map.units[at].image_count for shard in shards)
            _, unit.typical_id = min((s.distances[at], s.map.units[at].typical_id) for s in shards)
        return whole

    def ListUnitImages(
        self, request: messages.ListUnitImagesRequest, context: grpc.ServicerContext
    ) -> messages.ListUnitImagesResponse:
        selection = SelectRequest(
            collection=self._with_classifier(request.collection, request.classifier),
            leaf=Place(
                classifier=request.classifier, generation=request.generation, unit=request.unit
            ),
            after=request.page_token,
            limit=page_size(request.page_size),
        )
        images, token = page_of_images(self._backend, selection)
        return messages.ListUnitImagesResponse(images=images, next_page_token=token)

    def _with_classifier(self, name: str, classifier: str) -> CollectionRecord:
        collection = self._store.collections.get(name)
        if classifier not in features_of(collection):
            raise unknown_classifier(collection, classifier)
        return collection
