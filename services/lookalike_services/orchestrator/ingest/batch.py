"""One call's writes to a collection. Each item succeeds or fails by itself."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from lookalike.v1.folders_pb2 import Folder
from lookalike.v1.images_pb2 import File, ImageMove, ImageUpdate, NewImage, Result, Vector
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, check_limit
from lookalike_services.core.features import FACTS, all_fields
from lookalike_services.internal.v1.extractor_pb2 import Original
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.orchestrator import checks
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.store.images import Edit

# So that a full batch of failures fits in one reply, whatever was sent as ids.
_ECHOED_CHARACTERS = 300


class Batch:
    def __init__(self, backend: Backend, collection: str, ids: Sequence[str]) -> None:
        check_limit("items in a batch", len(ids), limits.BATCH_ITEMS)
        check_limit("bytes of ids in a batch", len("".join(ids).encode()), limits.BATCH_ID_BYTES)
        self._backend = backend
        self._store = backend.store
        self._collection = backend.store.collections.get(collection)
        self._ids = ids
        self._failures: dict[int, ServiceError] = {}

    def add(self, images: Sequence[NewImage]) -> list[Result]:
        records: dict[int, ImageRecord] = {}
        originals: dict[int, Original] = {}
        for position, image in enumerate(images):
            with self._item(position):
                record = self._new_record(image)
                if (data := image.data) or self._collection.versions or not image.vectors:
                    originals[position] = self._original(image, data)
                    record.sha256 = originals[position].sha256
                records[position] = record
        self._store.content.claim(records.values())
        try:
            self._extract(originals, records)
        except ServiceError:
            self._store.content.release(records.values())
            raise
        self._put(self._ids, records, lambda position, old: _replacing(old, records[position]))
        return self._results()

    def update(self, updates: Sequence[ImageUpdate]) -> list[Result]:
        def edit(position: int, record: ImageRecord | None) -> ImageRecord:
            update = updates[position]
            if record is None:
                raise checks.unknown_image(self._collection, update.id)
            for key in update.remove_keys:
                record.metadata.pop(key, None)
            record.metadata.MergeFrom(update.metadata)
            checks.check_metadata(record.metadata)
            record.vectors.update(self._supplied(update.vectors))
            if update.HasField("file"):
                _relocate(record, update.file)
            return record

        self._failures = self._store.images.rewrite(self._collection, self._ids, edit)
        return self._results()

    def move(self, moves: Sequence[ImageMove]) -> list[Result]:
        """Copies, then deletes, so that a crash between leaves both and a retry finishes it."""
        new_ids = [move.new_id for move in moves]
        stored = self._store.images.records(self._collection, [*self._ids, *new_ids])
        copies: dict[int, ImageRecord] = {}
        for position, move in enumerate(moves):
            with self._item(position):
                checks.check_id(move.new_id)
                if move.id == move.new_id:
                    raise checks.invalid("an image cannot be moved to its own id")
                if move.id in stored:
                    copies[position] = _moved(stored[move.id], move)
                elif move.new_id not in stored:
                    raise checks.unknown_image(self._collection, move.id)
        self._store.content.claim(copies.values())
        # An image that was replaced before that claim may have taken its content with it.
        claimed = self._store.images.records(self._collection, self._ids)

        def arrive(position: int, old: ImageRecord | None) -> ImageRecord:
            source, copy = self._ids[position], copies[position]
            if claimed.get(source) != stored[source]:
                raise checks.unknown_image(self._collection, source)
            if old and _identity(old) != _identity(copy):
                raise ServiceError(Reason.ID_TAKEN, f"the id {new_ids[position]!r} is taken")
            return copy

        self._put(new_ids, copies, arrive)
        done = {self._ids[each]: new_ids[each] for each in copies if each not in self._failures}
        self._store.concepts.rename_examples(self._collection, done)
        left = list(done)
        self._store.images.rewrite(
            self._collection, left, lambda at, old: None if old == stored[left[at]] else old
        )
        return self._results()

    def delete(self, folder_id: str) -> int:
        deleted: dict[int, bool] = {}

        def edit(position: int, old: ImageRecord | None) -> ImageRecord | None:
            deleted[position] = old is not None and folder_id in ("", old.file.folder_id)
            return None if deleted[position] else old

        self._store.images.rewrite(self._collection, self._ids, edit)
        return sum(deleted.values())

    def _new_record(self, image: NewImage) -> ImageRecord:
        checks.check_id(image.id)
        checks.check_metadata(image.metadata)
        record = ImageRecord(metadata=image.metadata, revision=self._collection.revision)
        record.vectors.update(self._supplied(image.vectors))
        if image.HasField("file"):
            checks.check_file(image.file)
            if image.file.folder_id not in self._folders:
                message = f"there is no folder with the id {image.file.folder_id!r}"
                raise ServiceError(Reason.FOLDER_NOT_FOUND, message)
            record.file.CopyFrom(image.file)
        return record

    def _original(self, image: NewImage, data: bytes) -> Original:
        if image.vectors and not data:
            raise checks.invalid("vectors without an image need the profile 'vectors'")
        return original_of(data)

    def _supplied(self, vectors: Mapping[str, Vector]) -> dict[str, bytes]:
        for name in set(vectors).difference(self._collection.supplied):
            checks.check_supplied_name(name)
            checks.packed_vector(name, vectors[name], None)
            self._declare(name, len(vectors[name].values))
        sizes = self._collection.supplied
        return {name: checks.packed_vector(name, vectors[name], sizes[name]) for name in vectors}

    def _declare(self, name: str, dimensions: int) -> None:
        def declare(collection: CollectionRecord) -> None:
            collection.supplied.setdefault(name, dimensions)
            check_limit("supplied classifiers", len(collection.supplied), limits.SUPPLIED_FEATURES)

        self._collection = self._store.collections.update(self._collection, declare)

    def _extract(self, originals: dict[int, Original], records: dict[int, ImageRecord]) -> None:
        fields = all_fields(self._collection)
        extractions = self._backend.extract(list(originals.values()), fields, query=False)
        for position, extraction in zip(originals, extractions, strict=True):
            if extraction.HasField("failure"):
                self._failures[position] = ServiceError.of(extraction.failure)
            else:
                records[position].facts.ParseFromString(extraction.fields[FACTS])

    def _put(self, ids: Sequence[str], records: dict[int, ImageRecord], edit: Edit) -> None:
        """Commits the records that have not failed, and releases the claims of those that have."""
        sound = [position for position in records if position not in self._failures]
        refusals = self._store.images.rewrite(
            self._collection, [ids[each] for each in sound], lambda at, old: edit(sound[at], old)
        )
        self._failures |= {sound[at]: refusal for at, refusal in refusals.items()}
        self._store.content.release(records[each] for each in self._failures if each in records)

    @cached_property
    def _folders(self) -> dict[str, Folder]:
        return self._store.collections.folders(self._collection)

    @contextmanager
    def _item(self, position: int) -> Iterator[None]:
        try:
            yield
        except ServiceError as error:
            if not error.reason.is_callers_fault:
                raise
            self._failures[position] = error

    def _results(self) -> list[Result]:
        results = [Result(id=image_id) for image_id in self._ids]
        for position, error in self._failures.items():
            results[position].failure.reason = error.reason.name
            results[position].failure.message = error.message[:_ECHOED_CHARACTERS]
        return results


def _replacing(old: ImageRecord | None, new: ImageRecord) -> ImageRecord:
    """The new record, with what its caller did not send again."""
    if old is None:
        return new
    if new.HasField("file") and old.file.folder_id != new.file.folder_id:
        owner = "another folder" if old.HasField("file") else "an image that came from no folder"
        raise ServiceError(Reason.ID_TAKEN, f"this id belongs to {owner}; use a prefix")
    kept = ImageRecord(
        metadata=None if new.metadata else old.metadata,
        vectors=old.vectors if old.sha256 == new.sha256 else None,
    )
    kept.MergeFrom(new)
    return kept


def _moved(record: ImageRecord, move: ImageMove) -> ImageRecord:
    copy = ImageRecord.FromString(record.SerializeToString())
    if move.HasField("file"):
        _relocate(copy, move.file)
    return copy


def _relocate(record: ImageRecord, file: File) -> None:
    checks.check_file(file)
    if not file.folder_id or record.file.folder_id != file.folder_id:
        raise ServiceError(Reason.ID_TAKEN, "this image did not come from that folder")
    record.file.CopyFrom(file)


def _identity(record: ImageRecord) -> tuple[object, str]:
    return record.sha256 or dict(record.vectors), record.file.folder_id
