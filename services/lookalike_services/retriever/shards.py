"""This replica's shard of each collection, moved from generation to generation with no pause."""

import time
from contextlib import AbstractContextManager

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import features_of
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.retriever.shard import Shard
from lookalike_services.retriever.trainer import Trainer
from lookalike_services.store import Store
from lookalike_services.store.follower import Follower, Followers
from lookalike_services.store.polling import PollSchedule

# Shards load a new generation at different times. Until the last has, searches use the old one.
OVERLAP_SECONDS = 60


class Shards:
    def __init__(self, store: Store, shard: int, shards: int) -> None:
        self.followers = Followers(store, self._empty_shard, shard, shards)
        self._store = store
        self._trainer = Trainer(store)
        self._schedule = PollSchedule()
        self._overlap = OVERLAP_SECONDS if shards > 1 else 0
        self._retired: dict[str, tuple[Follower[Shard], float]] = {}

    def current(
        self, collection: CollectionRecord, generation: int | None = None
    ) -> AbstractContextManager[Shard]:
        """Under that generation if it is held, and else the newest."""
        follower = self.followers.of(collection)
        if follower.collection.revision > collection.revision:
            _check_still_held(collection, follower.collection)
        if follower.view.generation < collection.settled_generation:
            follower = self._adopt_newest(collection)
        if generation is None or generation == follower.view.generation:
            return follower.current()
        retired, _ = self._retired.get(collection.id, (follower, 0))
        is_alike = features_of(retired.collection) == features_of(follower.collection)
        if retired.view.generation == generation and is_alike:
            return retired.current()
        return self._adopt_newest(collection).current()

    def settle(self, collection: CollectionRecord) -> None:
        self._trainer.settle(collection)
        self._adopt_newest(collection)

    def maintain(self) -> None:
        followers = self.followers.all()
        self._schedule.keep_only({follower.collection.id for follower in followers})
        for follower in followers:
            if self._schedule.is_due(follower.collection.id, follower.changed_at):
                self._trainer.train_if_due(follower.collection)
                self._adopt_newest(follower.collection)
        for collection_id, (_, until) in list(self._retired.items()):
            if until < time.monotonic():
                del self._retired[collection_id]

    def _adopt_newest(self, collection: CollectionRecord) -> Follower[Shard]:
        old = self.followers.of(collection)
        newest = self._store.generations.stamp(collection).number
        if old.view.generation == newest:
            return old
        # Another thread may meanwhile be loading a generation that is no longer the newest.
        new = self.followers.renew(
            collection, lambda held: held is old or held.view.generation < newest
        )
        self._retired[collection.id] = old, time.monotonic() + self._overlap
        return new

    def _empty_shard(self, collection: CollectionRecord) -> Shard:
        stamp, models = self._store.generations.load(collection)
        return Shard(collection, stamp.number, models)


def _check_still_held(asked: CollectionRecord, held: CollectionRecord) -> None:
    """A call may have begun just before a feature was removed or upgraded."""
    if not features_of(asked).items() <= features_of(held).items():
        message = "the collection's features have just changed; try again"
        raise ServiceError(Reason.SERVICE_UNAVAILABLE, message)
