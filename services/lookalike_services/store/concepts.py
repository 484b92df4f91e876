"""A collection's concepts, each stored whole under its name."""

import hashlib
from collections.abc import Callable, Mapping

from lookalike.internal.v1.records_pb2 import CollectionRecord, ConceptRecord
from lookalike_services.errors import Reason, ServiceError
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import collection_keys

# Sets a concept if the one there still has the digest of the one that was read.
_SWAP = """
if redis.sha1hex(redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
"""

# Takes the stored record, if any, and returns the one to store, if any. May run again.
Edit = Callable[[ConceptRecord | None], ConceptRecord | None]


def unknown_concept(collection: CollectionRecord, name: str) -> ServiceError:
    message = f"the collection {collection.name!r} has no concept named {name!r}"
    return ServiceError(Reason.CONCEPT_NOT_FOUND, message)


class ConceptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, collection: CollectionRecord) -> list[str]:
        return sorted(name.decode() for name in self._database.run("HKEYS", _key(collection)))

    def find(self, collection: CollectionRecord, name: str) -> ConceptRecord | None:
        return _parse(self._database.run("HGET", _key(collection), name))

    def update(self, collection: CollectionRecord, name: str, edit: Edit) -> ConceptRecord | None:
        """Applies `edit` atomically, and returns its result."""
        while True:
            before = self._database.run("HGET", _key(collection), name) or b""
            if (new := edit(_parse(before))) is None:
                return None
            digest = hashlib.sha1(before, usedforsecurity=False).hexdigest()
            swap = script(_SWAP, [_key(collection)], name, digest, new.SerializeToString())
            if self._database.run(*swap):
                return new

    def delete(self, collection: CollectionRecord, name: str) -> None:
        if not self._database.run("HDEL", _key(collection), name):
            raise unknown_concept(collection, name)

    def rename_examples(self, collection: CollectionRecord, new_ids: Mapping[str, str]) -> None:
        def rename(concept: ConceptRecord | None) -> ConceptRecord | None:
            examples = concept.examples if concept else []
            moved = [each for each in examples if each.id in new_ids and not each.outside]
            if not (concept and moved):
                return None
            for example in moved:
                example.id = new_ids[example.id]
            # A deleted image's mark may hold the new id. It is kept, under its hash.
            arrived = {example.id: example for example in moved}
            for example in examples:
                if arrived.get(example.id, example) != example:
                    example.id, example.outside = example.sha256.hex(), True
            concept.examples.sort(key=lambda example: example.id)
            return concept

        for name in self.names(collection) if new_ids else ():
            self.update(collection, name, rename)


def _key(collection: CollectionRecord) -> str:
    return collection_keys(collection).concepts


def _parse(stored: bytes | None) -> ConceptRecord | None:
    return ConceptRecord.FromString(stored) if stored else None
