"""Edited pairs that only keypoints find: crops, turns, mirror images, pictures within pictures."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain

from lookalike.v1.reverse_pb2 import Region, ReverseHit
from lookalike_services.core.features import THUMBNAIL, keypoints_field
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, Facts
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.reverse.appearances import (
    Query,
    appearances,
    candidates_of,
    query_of,
)
from lookalike_services.store.images import Entry

QUERIES_AT_ONCE = 32
TURNED_DEGREES = 2
WHOLE = 0.8  # of a picture's area

type Edit = tuple[Entry, str]  # an image, and how it differs


def edited_pairs(
    backend: Backend, collections: Sequence[CollectionRecord]
) -> Iterator[tuple[bytes, bytes, str]]:
    """Two hashes, and how they differ. Each image is looked for by its stored keypoints."""
    store = backend.store
    by_size = sorted(collections, key=store.images.count)
    source, target = by_size[0], by_size[-1]
    field = keypoints_field(source)
    if not (field and keypoints_field(target)):
        return
    asked: set[bytes] = set()
    paired: set[frozenset[str]] = set()
    ids = (entry.id for entry in chain.from_iterable(store.images.scan(source, [])))
    for some in batched(sorted(ids), QUERIES_AT_ONCE, strict=False):
        entries = store.images.entries(source, some, [field, THUMBNAIL])
        new = {e.record.sha256: e for e in entries if len(e.content) == 2}
        entries = [new[sha256] for sha256 in new if sha256 not in asked]
        asked.update(new)
        proposed = candidates_of(backend, target, [entry.content[field] for entry in entries])
        for (image_id, record, content), candidates in zip(entries, proposed, strict=True):
            if source is target:
                candidates = [
                    each
                    for each in candidates
                    if each.id != image_id and frozenset((image_id, each.id)) not in paired
                ]
            query = Query(content[field], content[THUMBNAIL], record.facts)
            for other, hit in appearances(store, target, query, candidates):
                paired.add(frozenset((image_id, other.id)))
                if _may_be_one_shot(query, other):
                    yield record.sha256, other.record.sha256, _difference(hit, query, other)


def edits_of_image(backend: Backend, collection: CollectionRecord, data: bytes) -> list[Edit]:
    if not keypoints_field(collection):
        return []
    query = query_of(backend, data)
    [candidates] = candidates_of(backend, collection, [query.keypoints])
    found = appearances(backend.store, collection, query, candidates)
    return [
        (other, _difference(hit, query, other))
        for other, hit in found
        if _may_be_one_shot(query, other)
    ]


def _may_be_one_shot(query: Query, other: Entry) -> bool:
    """Shots from a tripod line up, but their capture times differ."""
    shorter, longer = sorted((query.facts.taken, other.record.facts.taken), key=len)
    return longer.startswith(shorter)


def _difference(hit: ReverseHit, query: Query, other: Entry) -> str:
    shares = _share(hit.query_region, query.facts), _share(hit.image_region, other.record.facts)
    changes = {
        "mirrored": hit.mirrored,
        "turned": abs(hit.rotation) >= TURNED_DEGREES,
        "they share only a part": min(shares) < WHOLE,
    }
    return ", ".join(name for name in changes if changes[name]) or "the same picture, changed"


def _share(region: Region, facts: Facts) -> float:
    area = (region.right - region.left) * (region.bottom - region.top)
    return area / max(facts.width * facts.height, 1)
