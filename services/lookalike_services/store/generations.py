"""The trained maps of a collection. Only the newest generation is stored."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from lookalike_services.core.errors import ServiceError
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import collection_keys

# One large value would stall every other client of Redis.
PIECE_BYTES = 512 * 1024
LEASE_SECONDS = 10

# The client sends a command again when its reply is lost, so each of these may run twice.
_IF_LEASED = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
_IF_PIECES = _IF_LEASED + "if redis.call('LLEN', KEYS[2]) ~= tonumber(ARGV[2]) then return 0 end "
_ACQUIRE = "redis.call('SET', KEYS[1], ARGV[1], 'NX', 'EX', ARGV[2]) " + _IF_LEASED + "return 1"
_RENEW = _IF_LEASED + "return redis.call('EXPIRE', KEYS[1], ARGV[2])"
_RELEASE = _IF_LEASED + "return redis.call('DEL', KEYS[1], KEYS[2])"
_CLEAR = _IF_LEASED + "return redis.call('UNLINK', KEYS[2])"
_APPEND = _IF_PIECES + "return redis.call('RPUSH', KEYS[2], ARGV[3])"
_PUBLISH = _IF_PIECES + "redis.call('RENAME', KEYS[2], KEYS[3]) redis.call('SET', KEYS[4], ARGV[3])"


class Stamp(NamedTuple):
    """What a generation was trained on. Generation 0 was trained on nothing."""

    number: int = 0
    images: int = 0
    writes: int = 0
    revision: int = 0
    supplied: int = 0  # unused, but stored stamps have their fields in this order
    method: int = 0  # the version of the way it was trained


class GenerationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stamp(self, collection: CollectionRecord) -> Stamp:
        stored = self._database.run("GET", collection_keys(collection).generation)
        return Stamp(*json.loads(stored or "[]"))

    def load(self, collection: CollectionRecord) -> tuple[Stamp, bytes]:
        key = collection_keys(collection).maps
        while True:
            stamp = self.stamp(collection)
            count = self._database.run("LLEN", key)
            pieces = [self._database.run("LINDEX", key, index) for index in range(count)]
            if self.stamp(collection) == stamp:
                return stamp, b"".join(pieces)

    @contextmanager
    def lease(self, collection: CollectionRecord) -> Iterator[str | None]:
        """The sole right to train, or None if another has it. It lapses if its holder dies."""
        keys, lease = collection_keys(collection), secrets.token_hex(8)
        if not self._database.run(*script(_ACQUIRE, [keys.training], lease, LEASE_SECONDS)):
            yield None
            return
        done = threading.Event()

        def keep_alive() -> None:
            while not done.wait(LEASE_SECONDS / 4):
                with suppress(ServiceError):
                    self._database.run(*script(_RENEW, [keys.training], lease, LEASE_SECONDS))

        threading.Thread(target=keep_alive, daemon=True).start()
        try:
            yield lease
        finally:
            done.set()
            self._database.run(*script(_RELEASE, [keys.training, keys.next_maps], lease))

    def publish(self, collection: CollectionRecord, lease: str, stamp: Stamp, maps: bytes) -> None:
        """Does nothing if the lease has lapsed, or a failover has lost a piece."""
        held = collection_keys(collection)
        keys = [held.training, held.next_maps, held.maps, held.generation]
        self._database.run(*script(_CLEAR, keys, lease))
        starts = range(0, len(maps), PIECE_BYTES)
        for index, start in enumerate(starts):
            piece = maps[start : start + PIECE_BYTES]
            self._database.run(*script(_APPEND, keys, lease, index, piece))
        self._database.run(*script(_PUBLISH, keys, lease, len(starts), json.dumps(stamp)))

    def discard(self, collection: CollectionRecord) -> None:
        """The collection is then trained afresh."""
        keys = collection_keys(collection)
        self._database.run("UNLINK", keys.generation, keys.maps)
