"""Finds the images that are copies of each other, and tells what kind each is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lookalike.v1.folders_pb2 import Folder
from lookalike.v1.search_pb2 import VOTING_PLAIN, Duplicate, Example, SearchRequest
from lookalike_services.core.arrays import Pixels
from lookalike_services.core.features import FACTS, vector_fields
from lookalike_services.core.fingerprints import FIELDS, fingerprints_of
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, Facts, ImageRecord
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.orchestrator.duplicates.fingerprints import are_copies, group_copies
from lookalike_services.orchestrator.image_messages import image_of
from lookalike_services.orchestrator.search.pipeline import search
from lookalike_services.store import Store
from lookalike_services.store.images import Entry
from lookalike_services.vote.rerank import POOL


class Member(NamedTuple):
    collection: CollectionRecord
    id: str
    record: ImageRecord


def groups_of_copies(
    store: Store, collections: Sequence[CollectionRecord]
) -> Iterator[list[Duplicate]]:
    """Only groups with members from each of the collections."""
    # Packed, since a parsed record takes ten times the memory.
    by_hash: defaultdict[bytes, dict[tuple[int, str], bytes]] = defaultdict(dict)
    fingerprints: dict[bytes, bytes] = {}
    for source, collection in enumerate(collections):
        for batch in store.images.scan(collection, FIELDS):
            entries = list(_with_fingerprints([batch]))
            made = fingerprints_of([entry.content for entry in entries])
            for (image_id, record, _), fingerprint in zip(entries, made, strict=True):
                by_hash[record.sha256][source, image_id] = record.SerializeToString()
                fingerprints[record.sha256] = fingerprint.tobytes()

    hashes = sorted(fingerprints)
    alike = group_copies(_stacked([fingerprints[each] for each in hashes])) if hashes else []
    groups = [[hashes[row] for row in rows] for rows in alike]
    grouped = {each for group in groups for each in group}
    groups += [[each] for each in hashes if each not in grouped and len(by_hash[each]) > 1]

    folders = {collection.id: store.collections.folders(collection) for collection in collections}
    for group in sorted(groups, key=lambda group: min(min(by_hash[each]) for each in group)):
        members = _distinct_files(
            Member(collections[source], image_id, ImageRecord.FromString(record))
            for sha256 in group
            for (source, image_id), record in by_hash[sha256].items()
        )
        if len(members) > 1 and len({each.collection.id for each in members}) == len(collections):
            duplicates = _described(members, members[0].record, folders)
            duplicates[0].kind = Duplicate.KIND_LARGEST
            yield duplicates


def copies_of_image(backend: Backend, collection: CollectionRecord, data: bytes) -> list[Duplicate]:
    """Looks among the image's nearest neighbours, and everywhere if many of those are copies."""
    store, original = backend.store, original_of(data)
    [content] = backend.read_outside([original], [FACTS, *FIELDS])

    def copies_among(batches: Iterable[list[Entry]]) -> list[Member]:
        entries = list(_with_fingerprints(batches))
        if not entries:
            return []
        others = fingerprints_of([entry.content for entry in entries])
        verdicts = are_copies(fingerprints_of([content])[0], others)
        return [
            Member(collection, entry.id, entry.record)
            for entry, is_copy in zip(entries, verdicts, strict=True)
            if is_copy or entry.record.sha256 == original.sha256
        ]

    found = None
    if vector_fields(collection) and store.images.count(collection) > POOL:
        request = SearchRequest(like=[Example(data=data)], vote=VOTING_PLAIN)
        [nearest] = search(backend, collection, [request], [POOL])
        ids = [ranked.id for ranked in nearest.images]
        found = copies_among([store.images.entries(collection, ids, FIELDS)])
    if found is None or len(found) > POOL // 4:
        batches = store.images.scan(collection, FIELDS)
        found = [member for batch in batches for member in copies_among([batch])]
    checked = ImageRecord(sha256=original.sha256, facts=Facts.FromString(content[FACTS]))
    folders = {collection.id: store.collections.folders(collection)}
    return _described(_distinct_files(found), checked, folders)


def _with_fingerprints(batches: Iterable[list[Entry]]) -> Iterator[Entry]:
    return (entry for batch in batches for entry in batch if len(entry.content) == len(FIELDS))


def _stacked(fingerprints: list[bytes]) -> Pixels:
    return np.frombuffer(b"".join(fingerprints), np.uint8).reshape(len(fingerprints), -1)


def _distinct_files(members: Iterable[Member]) -> list[Member]:
    """Largest first. Deleting a file would not leave its links behind, so they count as one."""
    files: dict[object, Member] = {}
    for member in sorted(members, key=_largest_first):
        collection, image_id, record = member
        files.setdefault((collection.id, record.sha256, record.file.identity or image_id), member)
    return list(files.values())


def _largest_first(member: Member) -> tuple[int, int, str]:
    facts = member.record.facts
    return -facts.width * facts.height, -facts.size, member.id


def _described(
    members: list[Member], first: ImageRecord, folders: dict[str, dict[str, Folder]]
) -> list[Duplicate]:
    return [
        Duplicate(
            image=image_of(collection, image_id, record, folders[collection.id]),
            collection=collection.name,
            kind=_kind(record, first),
        )
        for collection, image_id, record in members
    ]


def _kind(record: ImageRecord, first: ImageRecord) -> Duplicate.Kind.ValueType:
    if record.sha256 == first.sha256:
        return Duplicate.KIND_EXACT
    if (record.facts.width, record.facts.height) == (first.facts.width, first.facts.height):
        return Duplicate.KIND_REENCODED
    return Duplicate.KIND_RESIZED
