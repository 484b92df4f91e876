"""The unmarked images that a concept is learnt from, whichever shards hold them."""

from collections.abc import Iterable, Sequence

import numpy as np

from lookalike_services.internal.v1.learner_pb2 import SampleRequest, SampleResponse
from lookalike_services.internal.v1.records_pb2 import (
    CollectionRecord,
    ConceptRecord,
    ExampleRecord,
)
from lookalike_services.learner.image_cache import ImageCache
from lookalike_services.store.images import ImageStore

RANDOM_SAMPLE = 512


class SampleNeeded(Exception):
    """Only the orchestrator can ask the shards, so the lesson ends here and is sent again."""

    def __init__(self, request: SampleRequest) -> None:
        self.request = request


def marked_ids(examples: Iterable[ExampleRecord]) -> list[str]:
    return [example.id for example in examples if not example.outside]


class Samples:
    """A random sample, and then perhaps the likeliest matches, read from the store."""

    def __init__(
        self,
        images: ImageStore,
        collection: CollectionRecord,
        examples: Iterable[ExampleRecord],
        drawn: Sequence[SampleResponse],
    ) -> None:
        self._collection, self._marked, self._drawn = collection, marked_ids(examples), drawn
        if not drawn:
            raise self._needed(RANDOM_SAMPLE, None)
        ids = sorted({each for sample in drawn for each in sample.log_odds} - {*self._marked})
        self.cache = ImageCache(collection)
        self.cache.put(images.entries(collection, ids, self.cache.fields))
        # By key, which puts the random sample first.
        self.rows = np.argsort(self.cache.rows.keys)

    def all_have(self, name: str) -> bool:
        """Whether every image of the collection has this feature."""
        return name not in self._drawn[0].incomplete and self.cache.all_have(name)

    def require_likeliest(self, count: int, model: ConceptRecord) -> None:
        """Returns only if those of the whole collection are among the samples."""
        if len(self._drawn) == 1 and len(self._drawn[0].log_odds) == RANDOM_SAMPLE:
            raise self._needed(count, model)

    def _needed(self, count: int, model: ConceptRecord | None) -> SampleNeeded:
        return SampleNeeded(
            SampleRequest(
                collection=self._collection, marked_ids=self._marked, model=model, count=count
            )
        )
