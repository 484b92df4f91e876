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

_IF_LEASED = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
_RENEW = _IF_LEASED + "return redis.call('EXPIRE', KEYS[1], ARGV[2])"
_RELEASE = _IF_LEASED + "return redis.call('DEL', KEYS[1], KEYS[2])"
_CLEAR = _IF_LEASED + "return redis.call('UNLINK', KEYS[2])"
_APPEND = _IF_LEASED + "return redis.call('RPUSH', KEYS[2], ARGV[2])"
_PUBLISH = _IF_LEASED + "redis.call('RENAME', KEYS[2], KEYS[3]) redis.call('SET', KEYS[4], ARGV[2])"


class Stamp(NamedTuple):
    """What a generation was trained on. Generation 0 was trained on nothing."""

    number: int = 0
    images: int = 0
    writes: int = 0
    revision: int = 0
    supplied: int = 0  # how many supplied features the collection had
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
        if not self._database.run("SET", keys.training, lease, "NX", "EX", LEASE_SECONDS):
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
        """Does nothing if the lease has lapsed."""
        held = collection_keys(collection)
        keys = [held.training, held.next_maps, held.maps, held.generation]
        self._database.run(*script(_CLEAR, keys, lease))
        for start in range(0, len(maps), PIECE_BYTES):
            self._database.run(*script(_APPEND, keys, lease, maps[start : start + PIECE_BYTES]))
        self._database.run(*script(_PUBLISH, keys, lease, json.dumps(stamp)))
