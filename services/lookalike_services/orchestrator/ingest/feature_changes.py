"""Adds, upgrades and removes a collection's features.

A feature is *building* until every image has it. It is then *ready*, in place of any earlier
version, which has gone on voting until that moment.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy

from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import (
    building_specs,
    extracted_specs,
    features_of,
    field_of,
    ready_specs,
    set_specs,
    supplied_dimensions,
)
from lookalike_services.core.registry import FEATURES
from lookalike_services.internal.v1.extractor_pb2 import PrepareRequest, PrepareResponse
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import invalid
from lookalike_services.orchestrator.ingest.backfill import Backfill
from lookalike_services.store import Store

SAMPLED_PER_PARTITION = 128


def prepare(
    backend: Backend, collection: CollectionRecord, names: Sequence[str]
) -> PrepareResponse:
    """The first use of a model downloads it."""
    held = [field_of(spec) for spec in extracted_specs(collection) if spec.name in names]
    request = PrepareRequest(names=dict.fromkeys(names), held_fields=held)
    return backend.extractor.call(backend.extractor.stub.Prepare, request)


def declare(collection: CollectionRecord, prepared: PrepareResponse) -> None:
    """Lists the versions that it lacks as building. One that can no longer be made goes."""
    specs = [spec for spec in collection.features if field_of(spec) not in prepared.lost_fields]
    for new in prepared.features:
        if new.name in supplied_dimensions(collection):
            raise invalid(f"the collection already has supplied vectors named {new.name!r}")
        if field_of(new) not in map(field_of, specs):
            specs = [s for s in specs if s.name != new.name or s.state == FeatureSpec.STATE_READY]
            specs.append(in_state(new, FeatureSpec.STATE_BUILDING))
    set_specs(collection, specs)


def in_state(spec: FeatureSpec, state: FeatureSpec.State.ValueType) -> FeatureSpec:
    changed = deepcopy(spec)
    changed.state = state
    return changed


def build(backend: Backend, collection: CollectionRecord, names: Sequence[str]) -> Iterator[int]:
    """Builds these features, or else all. Yields how many images it has dealt with so far."""
    store = backend.store
    specs = [spec for spec in extracted_specs(collection) if spec.name in names or not names]
    newest = [*{spec.name: spec for spec in specs}.values()]  # one that is building comes last
    yield from Backfill(backend, collection, newest).all()
    current = _promote(backend, collection)
    backend.train(current)
    kept = [spec for spec in newest if field_of(spec) in map(field_of, current.features)]
    if counts := [(len(ids), ids[0]) for ids in _lacking(store, current, kept)]:
        raise ServiceError(
            Reason.NO_PREVIEW,
            f"there is no preview to build from for {sum(count for count, _ in counts):,} of the "
            f"images, such as {counts[0][1][:100]!r}. To finish, run `lookalike index` on their "
            "folder, add them again, or delete them",
        )


def finish(backend: Backend, collection: CollectionRecord) -> CollectionRecord:
    """Builds what is left. A new feature is then ready even if images with no preview lack it."""
    if not (building := building_specs(collection)):
        return collection
    deque(Backfill(backend, collection, building).all(), maxlen=0)
    ready = ready_specs(collection)
    _make_ready(backend.store, collection, [spec for spec in building if spec.name not in ready])
    return _promote(backend, collection)


def remove(backend: Backend, collection: CollectionRecord, name: str) -> Iterator[int]:
    """Yields how many images it has dealt with so far."""
    if name not in FEATURES and all(spec.name != name for spec in collection.features):
        prepare(backend, collection, [name])  # which refuses a name that means nothing

    def drop(record: CollectionRecord) -> None:
        if name in supplied_dimensions(record):
            raise invalid(f"callers supplied {name!r}, so it could not be built again; it stays")
        if list(features_of(record)) == [name]:
            raise invalid(f"{name} is the only feature that votes; add another first")
        set_specs(record, [spec for spec in record.features if spec.name != name])

    yield from Backfill(backend, backend.store.collections.update(collection, drop)).all()


def ready_if_complete(store: Store, collection: CollectionRecord) -> None:
    """Each feature that is building becomes ready if every image has it."""
    building = building_specs(collection)
    _make_ready(
        store, collection, [s for s in building if not any(_lacking(store, collection, [s]))]
    )


def images_left(store: Store, collection: CollectionRecord, spec: FeatureSpec) -> int:
    """In a large collection it is estimated from a sample, since the web page keeps asking."""
    ids = store.images.random_ids(collection, SAMPLED_PER_PARTITION)
    entries = store.images.entries(collection, ids, [field_of(spec)])
    left = len(store.images.lacking(entries, [field_of(spec)]))
    return round(left * store.images.count(collection) / max(len(entries), 1))


def _promote(backend: Backend, collection: CollectionRecord) -> CollectionRecord:
    """Makes ready what is complete, and frees the versions that it replaces."""
    ready_if_complete(backend.store, collection)
    deque(Backfill(backend, collection).all(), maxlen=0)
    return backend.store.collections.current(collection)


def _make_ready(store: Store, collection: CollectionRecord, specs: list[FeatureSpec]) -> None:
    def change(record: CollectionRecord) -> None:
        built = [spec for spec in building_specs(record) if spec in specs]
        others = [spec for spec in record.features if spec.name not in {s.name for s in built}]
        set_specs(record, [*others, *(in_state(spec, FeatureSpec.STATE_READY) for spec in built)])

    if specs:
        store.collections.update(collection, change)


def _lacking(
    store: Store, collection: CollectionRecord, specs: Sequence[FeatureSpec]
) -> Iterator[list[str]]:
    """The ids of images that lack any of the features, in batches that are not empty."""
    fields = [*map(field_of, specs)]
    for page in store.images.scan(collection, fields):
        if ids := store.images.lacking(page, fields):
            yield ids
