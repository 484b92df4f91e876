"""Turns a caller's examples and words into the vectors that the shards search by."""

from collections.abc import Sequence

from lookalike.v1.metadata_pb2 import Condition
from lookalike.v1.search_pb2 import Example, SearchRequest, Voting
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.core.features import features_of, vector_fields
from lookalike_services.core.metadata import metadata_of, value_of
from lookalike_services.internal.v1 import retriever_pb2 as internal
from lookalike_services.internal.v1.extractor_pb2 import EmbedTextRequest
from lookalike_services.internal.v1.learner_pb2 import MatchRequest
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.orchestrator import checks
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.orchestrator.search.weights import WORDS_CLASSIFIER, Electorate
from lookalike_services.store.images import Entry


class Query:
    def __init__(
        self, backend: Backend, collection: CollectionRecord, asked: SearchRequest
    ) -> None:
        _check(asked)
        self._backend = backend
        self._asked = asked
        self.electorate = Electorate(collection, asked)
        request = internal.SearchRequest(collection=collection, vote=asked.vote, where=asked.where)
        self.request = request
        examples = self.aim()
        like = examples[: len(asked.like)]
        request.group_by = asked.group_by
        request.where.extend(_other_groups(asked.group_by, like))
        request.exclude_ids.extend(example.id for example in examples if example.id)
        request.copies_of.extend(each.record.sha256 for each in like if each.record.sha256)
        if asked.text:
            field = vector_fields(collection)[WORDS_CLASSIFIER]
            words = EmbedTextRequest(text=asked.text, field=field)
            vector = backend.extractor.call(backend.extractor.stub.EmbedText, words).vector
            request.words.by_classifier[WORDS_CLASSIFIER] = vector
        if asked.concept:
            match = MatchRequest(collection=collection, concept=asked.concept)
            request.only_keys = backend.learner.call(backend.learner.stub.Match, match).keys

    def aim(self) -> list[Entry]:
        """Sets the voters' weights and vectors, as needed again after any has been excused."""
        request, asked = self.request, self._asked
        weights, features = self.electorate.weights(), features_of(request.collection)
        fields = [field for name in weights if (field := features[name].field)]
        examples = _resolve(self._backend, request.collection, [*asked.like, *asked.unlike], fields)
        vectors = [{name: each.vector(features[name]) for name in weights} for each in examples]
        if lacking := {name for each in vectors for name in each if each[name] is None}:
            for name in sorted(lacking):
                self.electorate.excuse(name, "an example has no vector for it")
            return self.aim()
        del request.like[:], request.unlike[:]
        request.weights.clear()
        request.weights.update(weights)
        for position, packed in enumerate(vectors):
            side = request.like if position < len(asked.like) else request.unlike
            side.add(by_classifier={name: vector or b"" for name, vector in packed.items()})
        return examples


def _check(asked: SearchRequest) -> None:
    check_limit("examples", len(asked.like) + len(asked.unlike), limits.QUERY_EXAMPLES)
    check_limit("bytes of text", len(asked.text.encode()), limits.TEXT_BYTES)
    checks.check_filter(asked.where)
    if not asked.like and not asked.text.strip():
        raise checks.invalid("a search needs words, or an example to resemble")
    if asked.vote not in Voting.values():
        raise checks.invalid(f"there is no way of voting with the number {asked.vote}")


def _resolve(
    backend: Backend, collection: CollectionRecord, examples: Sequence[Example], fields: list[str]
) -> list[Entry]:
    """Each example as if it were stored. One from outside has no id."""
    ids = [example.id for example in examples if example.HasField("id")]
    stored_ids = dict(zip(ids, backend.store.images.resolve(collection, ids), strict=True))
    found = backend.store.images.entries(collection, list(stored_ids.values()), fields)
    stored = {entry.id: entry for entry in found}
    originals = [original_of(example.data) for example in examples if example.HasField("data")]
    outside = zip(originals, backend.read_outside(originals, fields), strict=True)
    entries = []
    for example in examples:
        if example.HasField("id"):
            if stored_ids[example.id] not in stored:
                raise checks.unknown_image(collection, example.id)
            entry = stored[stored_ids[example.id]]
        elif example.HasField("data"):
            original, content = next(outside)
            entry = Entry("", ImageRecord(sha256=original.sha256), content)
        elif example.vectors:
            entry = Entry("", ImageRecord(), {})
        else:
            raise checks.invalid("an example needs an id, an image or a vector")
        for name, vector in example.vectors.items():
            if name not in collection.supplied:
                raise checks.unknown_classifier(collection, name)
            entry.record.vectors[name] = checks.packed_vector(
                name, vector, collection.supplied[name]
            )
        entries.append(entry)
    return entries


def _other_groups(key: str, like: list[Entry]) -> list[Condition]:
    own = [metadata_of(example.id, example.record) for example in like if key and example.id]
    values = [value_of(metadata[key]) for metadata in own if key in metadata]
    return (
        [Condition(key=key, any_of=Condition.AnyOf(values=values), negate=True)] if values else []
    )
