"""Keeps a service's copy of each collection in step with Redis."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Protocol

from fasteners import ReaderWriterLock
from prometheus_client import Gauge

from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store import Store
from lookalike_services.store.images import Entry
from lookalike_services.store.log import LogGap, LogReader
from lookalike_services.store.polling import PollSchedule

SIZE = Gauge("lookalike_index_images", "Images held in memory")
LAG = Gauge("lookalike_index_lag", "Writes that were waiting at the last look at the logs")


class View(Protocol):
    """What a service keeps in memory of one collection."""

    @property
    def fields(self) -> Sequence[str]:
        """The content that it needs."""

    def put(self, entries: list[Entry]) -> None:
        """Adds images, or replaces them."""

    def drop(self, ids: list[str]) -> None:
        """Forgets those of these images that it has."""

    def __len__(self) -> int: ...


class Follower[V: View]:
    """One collection's view, and its place in the logs."""

    def __init__(
        self,
        store: Store,
        collection: CollectionRecord,
        partitions: Sequence[int],
        new_view: Callable[[CollectionRecord], V],
    ) -> None:
        self.collection = collection
        self._store = store
        self._partitions = partitions
        self._new_view = new_view
        self._lock = ReaderWriterLock()
        self.view, self.log = self._load()
        self.changed_at = time.monotonic()

    @contextmanager
    def current(self) -> Iterator[V]:
        """The view, with every write acknowledged so far. Other threads may read it too."""
        self.catch_up()
        with self._lock.read_lock():
            yield self.view

    def catch_up(self) -> None:
        if self.log.is_at_end():
            return
        with self._lock.write_lock():
            while True:
                try:
                    self._apply_changes()
                    break
                except LogGap:
                    self.view, self.log = self._load()
            self.changed_at = time.monotonic()

    def _load(self) -> tuple[V, LogReader]:
        log = LogReader(self._store.database, self.collection, self._partitions)
        view = self._new_view(self.collection)
        for entries in self._store.images.scan(self.collection, view.fields, self._partitions):
            view.put(entries)
        return view, log

    def _apply_changes(self) -> None:
        for ids in self.log.changes():
            entries = self._store.images.entries(self.collection, ids, self.view.fields)
            if gone := set(ids).difference(entry.id for entry in entries):
                self.view.drop(sorted(gone))
            if entries:
                self.view.put(entries)


class Followers[V: View]:
    """A follower of one shard of each collection."""

    def __init__(
        self,
        store: Store,
        new_view: Callable[[CollectionRecord], V],
        shard: int = 0,
        shards: int = 1,
    ) -> None:
        self._store = store
        self._new_view = new_view
        self._shard, self._shards = shard, shards
        self._followers: dict[str, Follower[V]] = {}
        self._loading: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._schedule = PollSchedule()

    def of(self, collection: CollectionRecord) -> Follower[V]:
        """Loads the collection if it is new here, or its classifiers have changed."""
        return self.renew(collection, lambda held: held.collection.revision < collection.revision)

    def renew(
        self, collection: CollectionRecord, is_stale: Callable[[Follower[V]], bool]
    ) -> Follower[V]:
        """Replaces a stale follower, which goes on serving others until the new one has loaded."""
        if (held := self._followers.get(collection.id)) and not is_stale(held):
            return held
        with self._loading[collection.id]:
            if (held := self._followers.get(collection.id)) and not is_stale(held):
                return held
            newest = max(
                collection, held.collection if held else collection, key=attrgetter("revision")
            )
            partitions = range(self._shard, collection.partitions, self._shards)
            follower = Follower(self._store, newest, partitions, self._new_view)
            follower.catch_up()
            self._followers[collection.id] = follower
            return follower

    def all(self) -> list[Follower[V]]:
        return list(self._followers.values())

    def follow(self, is_wanted: Callable[[CollectionRecord], bool] = lambda _: True) -> None:
        """Catches up with each collection that is held or wanted, so that callers seldom wait."""
        before = set(self._followers)
        collections = self._store.collections.all()
        lag = 0
        for collection in collections:
            held = self._followers.get(collection.id)
            if not self._schedule.is_due(collection.id, held.changed_at if held else -math.inf):
                continue
            if held or is_wanted(collection):
                follower = self.of(collection)
                if behind := follower.log.lag():
                    follower.catch_up()
                    lag += abs(behind)
        existing = {collection.id for collection in collections}
        self._schedule.keep_only(existing)
        for deleted in before - existing:
            del self._followers[deleted]
            self._loading.pop(deleted, None)
        LAG.set(lag)
        SIZE.set(sum(len(follower.view) for follower in self.all()))
