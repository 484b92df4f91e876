"""One collection of images, and everything that can be done with it."""

from functools import cached_property

from lookalike.images import ImageCalls
from lookalike.search import SearchCalls
from lookalike.v1 import collections_pb2 as pb
from lookalike.v1.collections_pb2_grpc import CollectionServiceStub


class Collection(ImageCalls, SearchCalls):
    """Comes from `Client.collection` or `Client.create_collection`. Threads may share one."""

    def info(self) -> pb.Collection:
        """Its `profile`, `image_count` and `classifiers`."""
        request = pb.GetCollectionRequest(collection=self.name)
        return self.connection.call(self._collections.GetCollection, request).collection

    def set_profile(self, profile: str) -> None:
        """Moves to a richer profile. Index or add the images again to compute what they lack."""
        request = pb.UpdateCollectionRequest(collection=self.name, profile=profile)
        self.connection.call(self._collections.UpdateCollection, request, slow=True)

    def train(self) -> None:
        """Waits until the maps suit the images. Without it they catch up in the background."""
        request = pb.TrainCollectionRequest(collection=self.name)
        self.connection.call(self._collections.TrainCollection, request, slow=True)

    @cached_property
    def _collections(self) -> CollectionServiceStub:
        return CollectionServiceStub(self.connection.channel)
