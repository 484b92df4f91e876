"""Lets one hit stand for the other candidates that show its picture."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store import Store

# For an id, all the ids of its picture, itself among them.
type CopiesOf = Callable[[str], list[str]]
type CopyFinder = Callable[[Store, CollectionRecord, Sequence[str]], CopiesOf]


def exact_copies(store: Store, collection: CollectionRecord, ids: Sequence[str]) -> CopiesOf:
    by_hash = defaultdict(list)
    for image_id, record in store.images.records(collection, ids).items():
        by_hash[record.sha256 or image_id].append(image_id)
    copies = {image_id: equal for equal in by_hash.values() for image_id in equal}
    return lambda image_id: copies.get(image_id, [image_id])
