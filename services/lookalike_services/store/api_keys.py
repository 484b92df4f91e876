"""The API keys that are made while the server runs. Only a hash of each is kept."""

import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.runtime.access import Access
from lookalike_services.runtime.keys import MADE_KEY
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import API_KEYS, COLLECTIONS

# A key's record, and then those of the collections that now have the names in it.
_READ = """
local stored = redis.call('HGET', KEYS[1], ARGV[1])
if not stored then return {} end
local found = {stored}
for name in pairs(cjson.decode(stored).collections) do
    found[#found + 1] = redis.call('HGET', KEYS[2], name) or ''
end
return found
"""


@dataclass(frozen=True)
class KeyRecord:
    id: str
    sha256: str
    label: str
    collections: dict[str, str]  # their ids by name; empty for a key that is not limited
    read_only: bool
    created: int

    def remaining(self, collection_ids: Iterable[str]) -> dict[str, str]:
        """Its collections that are among these. A later one of the same name has another id."""
        existing = set(collection_ids)
        return {name: each for name, each in self.collections.items() if each in existing}


class ApiKeyStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, label: str, collections: Sequence[CollectionRecord], *, read_only: bool
    ) -> tuple[KeyRecord, str]:
        """Returns the record and the key itself."""
        key_id = secrets.token_hex(6)
        key = f"lk_{key_id}_{secrets.token_hex(24)}"
        ids = {collection.name: collection.id for collection in collections}
        record = KeyRecord(key_id, _digest(key), label, ids, read_only, int(time.time()))
        self._database.run("HSET", API_KEYS, key_id, json.dumps(asdict(record)))
        return record, key

    def all(self) -> list[KeyRecord]:
        """By id."""
        records = map(_parse, self._database.run("HVALS", API_KEYS))
        return sorted(records, key=lambda record: record.id)

    def revoke(self, id_or_key: str) -> KeyRecord:
        key_id = whole["id"] if (whole := MADE_KEY.fullmatch(id_or_key)) else id_or_key
        if not (stored := self._database.run("HGET", API_KEYS, key_id)):
            # What was sent may be a secret, so it is not repeated.
            message = "no key has this id; a key from the server's settings is removed there"
            raise ServiceError(Reason.API_KEY_NOT_FOUND, message)
        self._database.run("HDEL", API_KEYS, key_id)
        return _parse(stored)

    def access(self, key: str) -> Access | None:
        """One read, which is never cached, so that every replica sees a revocation at once."""
        if not (parts := MADE_KEY.fullmatch(key)):
            return None
        if not (found := self._database.run(*script(_READ, [API_KEYS, COLLECTIONS], parts["id"]))):
            return None
        record = _parse(found[0])
        if not hmac.compare_digest(record.sha256, _digest(key)):
            return None
        remaining = record.remaining(CollectionRecord.FromString(each).id for each in found[1:])
        return Access(not record.read_only, remaining if record.collections else None)


def _digest(key: str) -> str:
    # A key has 192 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


def _parse(stored: bytes) -> KeyRecord:
    return KeyRecord(**json.loads(stored))
