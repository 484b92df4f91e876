"""The public DuplicateService."""

import grpc

from lookalike.v1 import duplicates_pb2 as messages
from lookalike.v1.duplicates_pb2_grpc import DuplicateServiceServicer
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.orchestrator.checks import invalid, unknown_image
from lookalike_services.store import Store
from lookalike_services.store.not_duplicates import mark_of


class Duplicates(DuplicateServiceServicer):
    def __init__(self, store: Store) -> None:
        self._store = store

    def MarkNotDuplicates(
        self, request: messages.MarkNotDuplicatesRequest, context: grpc.ServicerContext
    ) -> messages.MarkNotDuplicatesResponse:
        collection = self._store.collections.get(request.collection)
        other = self._store.collections.get(request.other_collection or request.collection)
        if (collection.id, request.id) == (other.id, request.other_id):
            raise invalid(f"name two images, not {request.id!r} twice")
        mark = mark_of(self._record(collection, request.id), self._record(other, request.other_id))
        marks = self._store.not_duplicates
        (marks.erase if request.undo else marks.put)(collection, mark)
        return messages.MarkNotDuplicatesResponse()

    def _record(self, collection: CollectionRecord, typed: str) -> ImageRecord:
        [image_id] = self._store.images.resolve(collection, [typed])
        record = self._store.images.records(collection, [image_id]).get(image_id)
        if record is None:
            raise unknown_image(collection, typed)
        if not record.sha256:
            raise invalid(f"{typed!r} has vectors but no picture")
        return record
