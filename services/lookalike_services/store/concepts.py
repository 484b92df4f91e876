"""A collection's concepts, each stored whole under its name."""

import hashlib
from collections.abc import Callable, Mapping

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.internal.v1.records_pb2 import (
    CollectionRecord,
    ConceptRecord,
    ExampleRecord,
)
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import collection_keys

# Sets a concept if the one there still has the digest of the one that was read.
_SWAP = """
if redis.sha1hex(redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
"""

# Takes the stored record, if any, and returns the one to store, if any. May run again.
type Edit = Callable[[ConceptRecord | None], ConceptRecord | None]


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
        """Applies `edit` atomically, and returns its result. Only a change is written."""
        while True:
            before = self._database.run("HGET", _key(collection), name) or b""
            new = edit(_parse(before))
            if new is None or new == _parse(before):
                return new
            digest = hashlib.sha1(before, usedforsecurity=False).hexdigest()
            swap = script(_SWAP, [_key(collection)], name, digest, new.SerializeToString())
            if self._database.run(*swap):
                return new

    def delete(self, collection: CollectionRecord, name: str) -> None:
        if not self._database.run("HDEL", _key(collection), name):
            raise unknown_concept(collection, name)

    def rename_examples(self, collection: CollectionRecord, new_ids: Mapping[str, str]) -> None:
        for name in self.names(collection) if new_ids else ():
            self.update(collection, name, lambda concept: concept and _renamed(concept, new_ids))


def _renamed(concept: ConceptRecord, new_ids: Mapping[str, str]) -> ConceptRecord | None:
    """None if none of its examples has moved. The learner needs their ids to stay distinct."""
    by_id = {each.id: each for each in concept.examples}
    moved = [by_id.pop(old) for old in new_ids if old in by_id and not by_id[old].outside]
    if not moved:
        return None
    for example in moved:
        example.id = new_ids[example.id]
        # A deleted image's mark may hold the new id. It is kept, under its hash.
        if ousted := by_id.pop(example.id, None):
            ousted.id, ousted.outside = _hash_of(ousted), True
            by_id.setdefault(ousted.id, ousted)
    by_id |= {example.id: example for example in moved}
    concept.ClearField("examples")
    concept.examples.extend(by_id[each] for each in sorted(by_id))
    return concept


def _hash_of(example: ExampleRecord) -> str:
    """Of its picture, or of its record if it has only vectors."""
    return example.sha256.hex() or hashlib.sha256(example.SerializeToString()).hexdigest()


def _key(collection: CollectionRecord) -> str:
    return collection_keys(collection).concepts


def _parse(stored: bytes | None) -> ConceptRecord | None:
    return ConceptRecord.FromString(stored) if stored else None
