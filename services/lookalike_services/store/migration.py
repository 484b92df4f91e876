"""Brings data of stored format 1 up to format 2, while the services run.

1. Every collection's record gets the new format. From then on the old release refuses it.
2. Each image's thumbnail moves from Redis to the blob store, and its fingerprint loses the grids.

Readers understand both forms, and each step can be repeated, so a kill at any point does no harm.
"""

from lookalike_services.core import fingerprints
from lookalike_services.core.features import FINGERPRINT, THUMBNAIL
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.runtime.logs import log
from lookalike_services.store import Store
from lookalike_services.store.database import script
from lookalike_services.store.keys import content_keys

# Returns the thumbnail, if Redis still holds it.
_SHORTEN_FINGERPRINT = f"""
local fingerprint = redis.call('HGET', KEYS[1], '{FINGERPRINT}')
if fingerprint and #fingerprint > {fingerprints.HEADER.itemsize} then
    redis.call('HDEL', KEYS[1], '{FINGERPRINT}')  -- after which even a full Redis takes a write
    redis.call('HSET', KEYS[1], '{FINGERPRINT}', fingerprint:sub(1, {fingerprints.HEADER.itemsize}))
end
return redis.call('HGET', KEYS[1], '{THUMBNAIL}')
"""


def migrate(store: Store) -> None:
    store.collections.save_upgraded_records()
    for collection in store.collections.all():
        if collection.is_migrating:
            _move_thumbnails(store, collection)
            store.collections.update(collection, lambda record: record.ClearField("is_migrating"))
            log.info("migrated", collection=collection.name)


def _move_thumbnails(store: Store, collection: CollectionRecord) -> None:
    for entries in store.images.scan(collection, []):
        hashes = list({entry.record.sha256 for entry in entries} - {b""})
        thumbnails = store.database.run_all(
            [script(_SHORTEN_FINGERPRINT, [content_keys(sha256).fields]) for sha256 in hashes]
        )
        pairs = zip(hashes, thumbnails, strict=True)
        store.content.write({sha256: {THUMBNAIL: jpeg} for sha256, jpeg in pairs if jpeg})
