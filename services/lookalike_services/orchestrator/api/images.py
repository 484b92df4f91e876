"""The public ImageService."""

import threading

import grpc

from lookalike.v1 import images_pb2 as messages
from lookalike.v1.images_pb2_grpc import ImageServiceServicer
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import THUMBNAIL
from lookalike_services.internal.v1.retriever_pb2 import SelectRequest
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import unknown_image
from lookalike_services.orchestrator.image_messages import images_of, page_of_images
from lookalike_services.orchestrator.ingest.batch import Batch
from lookalike_services.orchestrator.paging import page_size
from lookalike_services.runtime.server import THREADS


class Images(ImageServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._store = backend.store
        # The other threads stay free for searches.
        self._uploads = threading.BoundedSemaphore(THREADS // 2)

    def AddImages(
        self, request: messages.AddImagesRequest, context: grpc.ServicerContext
    ) -> messages.AddImagesResponse:
        if not self._uploads.acquire(blocking=False):
            raise ServiceError(Reason.OVERLOADED, "too many uploads at once; wait and try again")
        try:
            batch = Batch(self._backend, request.collection, [each.id for each in request.images])
            return messages.AddImagesResponse(results=batch.add(request.images))
        finally:
            self._uploads.release()

    def UpdateImages(
        self, request: messages.UpdateImagesRequest, context: grpc.ServicerContext
    ) -> messages.UpdateImagesResponse:
        batch = Batch(self._backend, request.collection, [each.id for each in request.updates])
        return messages.UpdateImagesResponse(results=batch.update(request.updates))

    def MoveImages(
        self, request: messages.MoveImagesRequest, context: grpc.ServicerContext
    ) -> messages.MoveImagesResponse:
        batch = Batch(self._backend, request.collection, [each.id for each in request.moves])
        return messages.MoveImagesResponse(results=batch.move(request.moves))

    def DeleteImages(
        self, request: messages.DeleteImagesRequest, context: grpc.ServicerContext
    ) -> messages.DeleteImagesResponse:
        batch = Batch(self._backend, request.collection, list(request.ids))
        return messages.DeleteImagesResponse(deleted_count=batch.delete(request.folder_id))

    def GetImage(
        self, request: messages.GetImageRequest, context: grpc.ServicerContext
    ) -> messages.GetImageResponse:
        collection = self._store.collections.get(request.collection)
        if not (images := images_of(self._store, collection, [request.id])):
            raise unknown_image(collection, request.id)
        return messages.GetImageResponse(image=images[request.id])

    def ListImages(
        self, request: messages.ListImagesRequest, context: grpc.ServicerContext
    ) -> messages.ListImagesResponse:
        selection = SelectRequest(
            collection=self._store.collections.get(request.collection),
            where=request.where,
            after=request.page_token,
            limit=page_size(request.page_size),
        )
        images, token = page_of_images(self._backend, selection)
        return messages.ListImagesResponse(images=images, next_page_token=token)

    def CountImages(
        self, request: messages.CountImagesRequest, context: grpc.ServicerContext
    ) -> messages.CountImagesResponse:
        collection = self._store.collections.get(request.collection)
        selection = SelectRequest(collection=collection, where=request.where)
        return messages.CountImagesResponse(count=self._backend.retrievers.select(selection).count)

    def GetThumbnail(
        self, request: messages.GetThumbnailRequest, context: grpc.ServicerContext
    ) -> messages.GetThumbnailResponse:
        collection = self._store.collections.get(request.collection)
        if not (entries := self._store.images.entries(collection, [request.id], [THUMBNAIL])):
            raise unknown_image(collection, request.id)
        if THUMBNAIL not in entries[0].content:
            raise ServiceError(Reason.IMAGE_NOT_FOUND, f"{request.id!r} has vectors but no picture")
        return messages.GetThumbnailResponse(jpeg=entries[0].content[THUMBNAIL])
