"""What was extracted from an original, kept once for equal bytes while some record claims it.

A writer claims the content, writes it, commits its record, and only then releases the claim of
the record that it replaced. So a crash may leak content, but never loses any.

A bulky field is a blob, and Redis holds only a random token that ends the blob's name. No name is
used twice, so deleting an old blob cannot hit one that has just been written for the same bytes.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from lookalike_services.core.errors import ServiceError
from lookalike_services.core.features import SUMMARY, fields_of, is_blob
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.runtime.logs import log
from lookalike_services.store.blobs import BlobStore
from lookalike_services.store.claims import HEAD_BYTES, FieldLists, new_claim
from lookalike_services.store.compression import compress_summary, decompress_summary
from lookalike_services.store.database import Database, script
from lookalike_services.store.keys import content_keys

# Before the field that holds a blob's token. Format 1 had the bytes under the plain name.
TOKEN = "blob:"
TOKEN_BYTES = 8  # a value that is no longer needs no blob

_HELPERS = f"""
local content, claims, freed = KEYS[1], KEYS[2], {{}}
local function is_token(field) return field:sub(1, {len(TOKEN)}) == '{TOKEN}' end
local function free(field, token)
    if token and is_token(field) then table.insert(freed, {{field, token}}) end
end
local function needs(claim) return claim:sub({HEAD_BYTES + 1}) end
"""
# Each returns the blobs that nothing refers to any more.
_WRITE = f"""{_HELPERS}
local is_claimed = redis.call('EXISTS', claims) == 1
for i = 1, #ARGV, 2 do
    local field, value = ARGV[i], ARGV[i + 1]
    if not is_claimed then
        free(field, value)
    else
        local old = is_token(field) and redis.call('HGET', content, field)
        if old ~= value then free(field, old) end
        if is_token(field) then redis.call('HDEL', content, field:sub({len(TOKEN) + 1})) end
        redis.call('HSET', content, field, value)
    end
end
return freed
"""
# If the claims that remain all have other needs, it also returns those, and the fields.
_RELEASE = f"""{_HELPERS}
redis.call('SREM', claims, ARGV[1])
local others, cursor = {{}}, '0'
repeat
    local page = redis.call('SSCAN', claims, cursor)
    for _, claim in ipairs(page[2]) do
        if needs(claim) == needs(ARGV[1]) then return {{freed, {{}}, {{}}}} end
        table.insert(others, needs(claim))
    end
    cursor = page[1]
until cursor == '0'
local fields = redis.call('HKEYS', content)
if #others == 0 then
    for _, field in ipairs(fields) do
        free(field, is_token(field) and redis.call('HGET', content, field))
    end
    redis.call('UNLINK', content)
end
return {{freed, others, fields}}
"""
# Takes a number of needs, those needs, and fields to remove unless a claim has other needs.
_PRUNE = f"""{_HELPERS}
local known, count = {{}}, tonumber(ARGV[1])
for i = 2, count + 1 do known[ARGV[i]] = true end
for _, claim in ipairs(redis.call('SMEMBERS', claims)) do
    if not known[needs(claim)] then return freed end
end
for i = count + 2, #ARGV do
    free(ARGV[i], redis.call('HGET', content, ARGV[i]))
    redis.call('HDEL', content, ARGV[i])
end
return freed
"""

type Content = dict[str, bytes]
type Freed = Sequence[Sequence[bytes]]  # pairs of a field and a token


def blob_name(sha256: bytes, field: str, token: bytes) -> str:
    return f"{sha256[:1].hex()}/{sha256.hex()}.{field.removeprefix(TOKEN)}.{token.decode()}"


class ContentStore:
    def __init__(self, database: Database, blobs: BlobStore) -> None:
        self._database = database
        self._blobs = blobs
        self._field_lists = FieldLists(database)

    def read(self, hashes: Sequence[bytes], fields: Sequence[str]) -> list[Content]:
        """For each hash, those of the fields that are stored. An empty hash has none."""
        found, blobs = self._look_up(hashes, fields)
        for (sha256, field), data in zip(blobs, self._blobs.get([*blobs.values()]), strict=True):
            if data:
                found[sha256][field] = data
        for content in found.values():
            if SUMMARY in content:
                content[SUMMARY] = decompress_summary(content[SUMMARY])
        return [dict(found.get(sha256, {})) for sha256 in hashes]

    def missing(self, hashes: Sequence[bytes], fields: Sequence[str]) -> list[list[str]]:
        """For each hash, those of the fields that are not stored. It fetches no blob."""
        found, blobs = self._look_up(hashes, fields)
        existing = zip(blobs, self._blobs.exist([*blobs.values()]), strict=True)
        stored = {place for place, exists in existing if exists}
        return [
            [f for f in fields if f not in found.get(sha256, ()) and (sha256, f) not in stored]
            for sha256 in hashes
        ]

    def write(self, contents: Mapping[bytes, Mapping[str, bytes]]) -> None:
        """Sets fields by hash, durably. Content that nothing claims is not kept."""
        blobs: dict[str, bytes] = {}
        commands = []
        for sha256, fields in contents.items():
            values = {f: v for f, v in fields.items() if not is_blob(f) or len(v) <= TOKEN_BYTES}
            for field in fields.keys() - values.keys():
                token = values[TOKEN + field] = secrets.token_hex(TOKEN_BYTES // 2).encode()
                blobs[blob_name(sha256, field, token)] = fields[field]
            if SUMMARY in values:
                values[SUMMARY] = compress_summary(values[SUMMARY])
            arguments = chain[str | bytes](*values.items())
            commands.append(script(_WRITE, content_keys(sha256), *arguments))
        self._blobs.put(blobs)
        self._delete_blobs(zip(contents, self._database.run_all(commands), strict=True))

    def claim(self, collection: CollectionRecord, records: Iterable[ImageRecord]) -> None:
        """Gives each record that has content a new claim on the fields that it needs."""
        claimants = [record for record in records if record.sha256]
        lists = {record.preview_size: fields_of(collection, record) for record in claimants}
        needs = {size: self._field_lists.register(fields) for size, fields in lists.items()}
        for record in claimants:
            record.claim = new_claim(needs[record.preview_size])
        self._database.run_all(
            [("SADD", content_keys(record.sha256).claims, record.claim) for record in claimants]
        )

    def release(self, records: Iterable[ImageRecord]) -> None:
        """Removes each field that no claim needs any more."""
        held = [record for record in records if record.claim]
        replies = self._database.run_all(
            [script(_RELEASE, content_keys(record.sha256), record.claim) for record in held]
        )
        by_hash: list[Any] = [
            (record.sha256, *reply) for record, reply in zip(held, replies, strict=True)
        ]
        self._delete_blobs((sha256, freed) for sha256, freed, _, _ in by_hash)
        self._prune({sha256: (set(needs), fields) for sha256, _, needs, fields in by_hash if needs})

    def claims(self, hashes: Sequence[bytes]) -> list[set[bytes]]:
        return self._database.run_all([("SMEMBERS", content_keys(each).claims) for each in hashes])

    def is_held(self, records: Iterable[ImageRecord], fields: Iterable[str]) -> list[bool]:
        """Whether each one's own claim keeps the fields. If not, they go with another's claim."""
        wanted, lists = set(fields), self._field_lists.all()
        return [wanted <= lists.get(record.claim[HEAD_BYTES:], wanted) for record in records]

    def blob_names(self, hashes: Sequence[bytes], fields: Sequence[str]) -> set[str]:
        return set(self._look_up(hashes, fields)[1].values())

    def _look_up(
        self, hashes: Sequence[bytes], fields: Sequence[str]
    ) -> tuple[dict[bytes, Content], dict[tuple[bytes, str], str]]:
        """What Redis holds itself, and the names of the blobs that hold the rest."""
        wanted = [sha256 for sha256 in dict.fromkeys(hashes) if sha256 and fields]
        bulky = [field for field in fields if is_blob(field)]
        asked = [*fields, *(TOKEN + field for field in bulky)]
        replies = self._database.run_all(
            [("HMGET", content_keys(sha256).fields, *asked) for sha256 in wanted]
        )
        found, blobs = {}, {}
        for sha256, values in zip(wanted, replies, strict=True):
            found[sha256] = {f: value for f, value in zip(fields, values, strict=False) if value}
            for field, token in zip(bulky, values[len(fields) :], strict=True):
                if token:
                    blobs[sha256, field] = blob_name(sha256, field, token)
        return found, blobs

    def _prune(self, contents: Mapping[bytes, tuple[set[bytes], list[bytes]]]) -> None:
        """Takes each content's remaining needs, and its fields. Unknown needs keep them all."""
        lists = self._field_lists.all() if contents else {}
        commands = {}
        for sha256, (needs, fields) in contents.items():
            if needs <= lists.keys():
                needed = {field for each in needs for field in lists[each]}
                if spare := [f for f in fields if f.decode().removeprefix(TOKEN) not in needed]:
                    keys = content_keys(sha256)
                    commands[sha256] = script(_PRUNE, keys, len(needs), *needs, *spare)
        replies = self._database.run_all([*commands.values()])
        self._delete_blobs(zip(commands, replies, strict=True))

    def _delete_blobs(self, freed: Iterable[tuple[bytes, Freed]]) -> None:
        names = [
            blob_name(h, field.decode(), token) for h, pairs in freed for field, token in pairs
        ]
        try:
            self._blobs.delete(names)
        except ServiceError as error:  # the write stands, and the sweep will find these
            log.warning("blobs were left behind", count=len(names), problem=error.message)
