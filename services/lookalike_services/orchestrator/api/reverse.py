"""The public ReverseSearchService."""

from itertools import islice

import grpc

from lookalike.v1 import reverse_pb2 as messages
from lookalike.v1.reverse_pb2_grpc import ReverseSearchServiceServicer
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.core.features import keypoints_field
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import invalid
from lookalike_services.orchestrator.image_messages import images_of
from lookalike_services.orchestrator.paging import first_reply
from lookalike_services.orchestrator.reverse.appearances import (
    appearances,
    candidates_of,
    missing_keypoints,
    query_of,
)


class ReverseSearch(ReverseSearchServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._store = backend.store

    def ReverseSearch(
        self, request: messages.ReverseSearchRequest, context: grpc.ServicerContext
    ) -> messages.ReverseSearchResponse:
        if request.limit < 0:
            raise invalid("the limit must not be negative")
        check_limit("hits of a reverse search", request.limit, limits.REVERSE_HITS)
        limit = request.limit or limits.REVERSE_HITS
        collection = self._store.collections.get(request.collection)
        if not keypoints_field(collection):
            raise missing_keypoints(collection)
        query = query_of(self._backend, request.data)
        [candidates] = candidates_of(self._backend, collection, [query.keypoints], request.where)
        found = list(islice(appearances(self._store, collection, query, candidates), limit + 1))
        images = images_of(self._store, collection, [entry.id for entry, _ in found])
        hits = []
        for entry, hit in found:
            if entry.id in images:
                hit.image.CopyFrom(images[entry.id])
                hits.append(hit)
        page = first_reply(hits[:limit])
        return messages.ReverseSearchResponse(hits=page, more=len(page) < len(hits))
