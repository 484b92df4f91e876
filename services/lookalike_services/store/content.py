"""What was extracted from an original, kept once for equal bytes while any record claims it.

A writer claims the content, commits its record, and only then releases the claim of the
record that it replaced. So a crash may leak content, but never loses any.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from lookalike_services.internal.v1.records_pb2 import ImageRecord
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import content_keys

_WRITE = """
if redis.call('EXISTS', KEYS[2]) == 0 then return end
for i = 1, #ARGV, 2 do redis.call('HSETNX', KEYS[1], ARGV[i], ARGV[i + 1]) end
"""
_RELEASE = """
redis.call('SREM', KEYS[2], ARGV[1])
if redis.call('EXISTS', KEYS[2]) == 0 then redis.call('UNLINK', KEYS[1]) end
"""


class ContentStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, hashes: Sequence[bytes], fields: Sequence[str]) -> list[dict[str, bytes]]:
        """For each hash, those of the fields that are stored. An empty hash has none."""
        wanted = [sha256 for sha256 in dict.fromkeys(hashes) if sha256 and fields]
        replies = self._database.run_all(
            [("HMGET", content_keys(sha256).fields, *fields) for sha256 in wanted]
        )
        found = {
            sha256: {field: value for field, value in zip(fields, values, strict=True) if value}
            for sha256, values in zip(wanted, replies, strict=True)
        }
        return [dict(found.get(sha256, {})) for sha256 in hashes]

    def write(self, contents: Mapping[bytes, Mapping[str, bytes]]) -> None:
        """Adds fields by hash. Content that nothing claims is not kept."""
        self._database.run_all(
            [
                script(_WRITE, content_keys(sha256), *chain[str | bytes](*fields.items()))
                for sha256, fields in contents.items()
            ]
        )

    def claim(self, records: Iterable[ImageRecord]) -> None:
        """Gives each record that has content a new claim on it."""
        claimants = [record for record in records if record.sha256]
        for record in claimants:
            record.claim = secrets.token_bytes(12)
        self._database.run_all(
            [("SADD", content_keys(record.sha256).claims, record.claim) for record in claimants]
        )

    def release(self, records: Iterable[ImageRecord]) -> None:
        self._database.run_all(
            [script(_RELEASE, content_keys(old.sha256), old.claim) for old in records if old.claim]
        )
