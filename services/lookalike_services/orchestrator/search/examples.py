"""Finds the vectors of a search's examples: in the store, from the extractor, or as given."""

from collections.abc import Iterator, Mapping, Sequence

from lookalike.v1.search_pb2 import Example, SearchRequest
from lookalike_services.core.features import features_of, supplied_dimensions
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.orchestrator import checks
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.orchestrator.search.weights import likely_voters
from lookalike_services.store.images import Entry


def resolve_examples(
    backend: Backend, collection: CollectionRecord, requests: Sequence[SearchRequest]
) -> list[list[Entry]]:
    """Each request's `like` and then `unlike`, as if stored. One from outside has no id."""
    features = features_of(collection)
    names = {name for request in requests for name in likely_voters(collection, request)}
    fields = [field for name in sorted(names) if (field := features[name].field)]
    by_request = [[*request.like, *request.unlike] for request in requests]
    examples = [example for each in by_request for example in each]

    typed = [example.id for example in examples if example.HasField("id")]
    ids = backend.store.images.resolve(collection, typed)
    found = {entry.id: entry for entry in backend.store.images.entries(collection, ids, fields)}
    stored = {name: found[id] for name, id in zip(typed, ids, strict=True) if id in found}
    originals = [original_of(example.data) for example in examples if example.HasField("data")]
    contents = backend.read_outside(originals, fields)
    extracted = (
        Entry("", ImageRecord(sha256=original.sha256), content)
        for original, content in zip(originals, contents, strict=True)
    )
    return [[_entry(collection, e, stored, extracted) for e in each] for each in by_request]


def _entry(
    collection: CollectionRecord,
    example: Example,
    stored: Mapping[str, Entry],
    extracted: Iterator[Entry],
) -> Entry:
    if example.HasField("id"):
        if example.id not in stored:
            raise checks.unknown_image(collection, example.id)
        entry = stored[example.id]
    elif example.HasField("data"):
        entry = next(extracted)
    elif example.vectors:
        entry = Entry("", ImageRecord(), {})
    else:
        raise checks.invalid("an example needs an id, an image or a vector")
    if not example.vectors:
        return entry
    record = ImageRecord()
    record.CopyFrom(entry.record)  # another example may be the same image
    supplied = supplied_dimensions(collection)
    for name, vector in example.vectors.items():
        if name not in supplied:
            raise checks.unknown_classifier(collection, name)
        record.vectors[name] = checks.packed_vector(name, vector, supplied[name])
    return entry._replace(record=record)
