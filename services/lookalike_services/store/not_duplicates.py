"""The pairs of pictures that someone has marked as not being duplicates.

A mark joins the digests of two contents, so it needs no upkeep when files move or are indexed.
"""

from collections.abc import Collection

from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.store.database import Database
from lookalike_services.store.keys import collection_keys


def mark_of(one: ImageRecord, other: ImageRecord) -> list[bytes]:
    """By their bytes, and also by their pixels, which outlast a change of tags."""
    hashes = sorted((one.sha256, other.sha256))
    pixels = sorted({one.facts.pixel_digest, other.facts.pixel_digest} - {b""})
    return [b"".join(pair) for pair in (hashes, pixels) if len(pair) == 2]


class NotDuplicateStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, collection: CollectionRecord) -> set[bytes]:
        return set(self._database.run("SMEMBERS", collection_keys(collection).not_duplicates))

    def put(self, collection: CollectionRecord, marks: Collection[bytes]) -> None:
        if marks:
            self._database.run("SADD", collection_keys(collection).not_duplicates, *marks)

    def erase(self, collection: CollectionRecord, marks: Collection[bytes]) -> None:
        self._database.run("SREM", collection_keys(collection).not_duplicates, *marks)
