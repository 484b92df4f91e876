"""Finds and removes what crashes have leaked: claims of no record, and blobs of no content."""

import re
import time
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from lookalike_services.internal.v1.records_pb2 import ImageRecord
from lookalike_services.runtime.logs import log
from lookalike_services.store import Store
from lookalike_services.store.claims import HEAD_BYTES, is_older
from lookalike_services.store.formats import FORMAT
from lookalike_services.store.images import SCAN_BATCH
from lookalike_services.store.keys import SWEEPING

# So few are no mass, whatever share of a small store they are.
FEW_PICTURES = 3
_BLOB_NAME = re.compile(r"[0-9a-f]{2}/([0-9a-f]{64})\.([^/]+)\.[0-9a-f]{8}")
_CLAIM = f"S{HEAD_BYTES}"


def sweep_if_due(store: Store, grace_seconds: float, most_share: float) -> None:
    """One replica sweeps in each grace period. A sweep that fails or refuses is tried again."""
    if store.database.run("SET", SWEEPING, 1, "NX", "PX", int(1000 * grace_seconds)):
        is_done = False
        try:
            is_done = sweep(store, time.time() - grace_seconds, most_share)
        finally:
            if not is_done:
                store.database.run("DEL", SWEEPING)


def sweep(store: Store, before: float, most_share: float) -> bool:
    """Only what is from `before` counts, since a write under way looks like a leak.

    It refuses if over `most_share` of the pictures would go: then Redis is more likely an old
    backup, and the blobs all that is left of them.
    """
    if (in_use := _claims_in_use(store)) is None:
        return False
    names: list[str] = []
    claims: dict[bytes, ImageRecord] = {}
    blobs = doomed = 0
    pictures: set[bytes] = set()
    for page in batched(store.blobs.written_before(before), SCAN_BATCH, strict=False):
        blobs += len(page)
        old = [found for name, is_old in page if is_old and (found := _BLOB_NAME.fullmatch(name))]
        hashes = list({bytes.fromhex(found[1]) for found in old})
        referred_to = store.content.blob_names(hashes, list({found[2] for found in old}))
        unclaimed = set()
        for sha256, held in zip(hashes, store.content.claims(hashes), strict=True):
            leaked = [c for c in held if is_older(c, before) and not _is_among(c, in_use)]
            claims |= {claim: ImageRecord(sha256=sha256, claim=claim) for claim in leaked}
            if len(leaked) == len(held):
                unclaimed.add(sha256)
        names += [found[0] for found in old if found[0] not in referred_to]
        doomed += sum(bytes.fromhex(found[1]) in unclaimed for found in old)
        pictures |= unclaimed
    if len(pictures) > FEW_PICTURES and doomed > most_share * blobs:
        log.error(
            "the sweep refuses a mass removal; if Redis is right, raise LOOKALIKE_SWEEP_SHARE",
            pictures=len(pictures),
            share=doomed / blobs,
        )
        return False
    for some in batched(claims.values(), SCAN_BATCH, strict=False):
        store.content.release(some)
    store.blobs.delete(names)
    store.blobs.delete_unfinished(before)
    log.info("swept", claims=len(claims), blobs=len(names), pictures=len(pictures))
    return True


def _claims_in_use(store: Store) -> NDArray[np.bytes_] | None:
    """Sorted. None if a collection is of a newer format, whose claims may be elsewhere."""
    collections = store.collections.all_with_trash()
    if any(collection.format > FORMAT for collection in collections):
        return None
    batches = [
        np.array([entry.record.claim for entry in entries], _CLAIM)
        for collection in collections
        for entries in store.images.scan(collection, [])
    ]
    return np.sort(np.concatenate([np.zeros(0, _CLAIM), *batches]))


def _is_among(claim: bytes, in_use: NDArray[np.bytes_]) -> bool:
    head = np.array(claim, _CLAIM)
    place = int(in_use.searchsorted(head))
    return bool((in_use[place : place + 1] == head).any())
