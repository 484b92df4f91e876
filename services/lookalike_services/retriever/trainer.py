"""Decides when a collection needs a new generation, and trains it."""

import time
from collections import defaultdict

from prometheus_client import Counter

from lookalike_services.core.features import features_of, unpack, vector_fields
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.retriever.generation import save_models, train_model
from lookalike_services.retriever.ghsom import sample_size
from lookalike_services.runtime.logs import log
from lookalike_services.store import Store
from lookalike_services.store.generations import Stamp
from lookalike_services.store.images import SCAN_BATCH
from lookalike_services.store.log import LogReader

# Statistics of fewer images would mislead.
FEWEST_IMAGES = 32
# Training is due when the writes since the last amount to this part of the images it saw. While
# writes go on it waits for more, so that all training during a bulk load costs twice the last.
QUIET_DRIFT, BUSY_DRIFT = 0.1, 1.0
FEWEST_BUSY_WRITES = 512
QUIET_SECONDS = 2

TRAININGS = Counter("lookalike_trainings", "Generations that this replica has trained")


class Trainer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_change: dict[str, tuple[int, float]] = {}

    def train_if_due(self, collection: CollectionRecord) -> None:
        writes, now = self._writes(collection), time.monotonic()
        if self._last_change.get(collection.id, (None,))[0] != writes:
            self._last_change[collection.id] = writes, now
        is_quiet = now - self._last_change[collection.id][1] >= QUIET_SECONDS
        self._try(collection, writes, is_quiet=is_quiet)

    def settle(self, collection: CollectionRecord) -> None:
        """Returns once the writes so far call for no training, here or by another replica."""
        writes = self._writes(collection)
        while not self._try(collection, writes, is_quiet=True):
            time.sleep(0.05)

    def _try(self, collection: CollectionRecord, writes: int, *, is_quiet: bool) -> bool:
        """Returns False if training is due but another has the lease."""
        if not self._is_due(collection, writes, is_quiet):
            return True
        with self._store.generations.lease(collection) as lease:
            if lease and self._is_due(collection, writes, is_quiet):
                self._train(collection, lease)
            return lease is not None

    def _is_due(self, collection: CollectionRecord, writes: int, is_quiet: bool) -> bool:
        stamp = self._store.generations.stamp(collection)
        drift = writes - stamp.writes
        if is_quiet:
            drifted = drift > QUIET_DRIFT * stamp.images or stamp.revision < collection.revision
        else:
            drifted = drift > max(BUSY_DRIFT * stamp.images, FEWEST_BUSY_WRITES)
        return drifted and self._store.images.count(collection) >= FEWEST_IMAGES

    def _train(self, collection: CollectionRecord, lease: str) -> None:
        started, images = time.perf_counter(), self._store.images
        number = self._store.generations.stamp(collection).number + 1
        stamp = Stamp(
            number, images.count(collection), self._writes(collection), collection.revision
        )
        features, fields = features_of(collection).values(), [*vector_fields(collection).values()]
        ids = images.sample(collection, sample_size(stamp.images))
        samples = defaultdict(list)
        for start in range(0, len(ids), SCAN_BATCH):
            for entry in images.entries(collection, ids[start : start + SCAN_BATCH], fields):
                for feature in features:
                    if vector := entry.vector(feature):
                        samples[feature].append(vector)
        models = {
            feature: train_model(feature, unpack(vectors, feature.dimensions), stamp.images)
            for feature, vectors in samples.items()
            if len(vectors) >= FEWEST_IMAGES
        }
        self._store.generations.publish(collection, lease, stamp, save_models(models))
        TRAININGS.inc()
        seconds = time.perf_counter() - started
        log.info("trained", collection=collection.name, seconds=seconds, **stamp._asdict())

    def _writes(self, collection: CollectionRecord) -> int:
        return LogReader(self._store.database, collection, range(collection.partitions)).writes
