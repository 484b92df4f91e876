"""What the learner keeps of some images: their colour summaries and the vectors that vote."""

from collections.abc import Iterable

import numpy as np

from lookalike_services.core.arrays import Floats, Mask, Pixels, Rows
from lookalike_services.core.features import SUMMARY, example_features, example_fields
from lookalike_services.core.rows import RowNumbers, grown
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ExampleRecord, ImageRecord
from lookalike_services.learner.attributes.measures import SIDE
from lookalike_services.store.images import Entry

_BLANK = np.zeros((3, SIDE, SIDE), np.uint8)


class ImageCache:
    def __init__(self, collection: CollectionRecord) -> None:
        self.collection = collection
        self.fields = example_fields(collection)
        self.features = example_features(collection)
        self.rows = RowNumbers()
        self.changes = 0
        self._summaries = np.zeros((0, *_BLANK.shape), np.uint8)
        # NaN where an image has none.
        self._vectors = {
            name: np.zeros((0, each.dimensions), np.float16) for name, each in self.features.items()
        }

    def __len__(self) -> int:
        return len(self.rows)

    def put(self, entries: list[Entry]) -> None:
        self.changes += 1
        rows, size = self.rows.assign([entry.id for entry in entries]), len(self.rows.ids)
        if len(self._summaries) or any(SUMMARY in entry.content for entry in entries):
            packed = b"".join(entry.content.get(SUMMARY, _BLANK.data) for entry in entries)
            pixels = np.frombuffer(packed, np.uint8).reshape(-1, SIDE, SIDE, 3)
            self._summaries = grown(self._summaries, size)
            self._summaries[rows] = pixels.transpose(0, 3, 1, 2)
        for name, feature in self.features.items():
            missing = np.full(feature.dimensions, np.nan, "<f2").tobytes()
            packed = b"".join(entry.vector(feature) or missing for entry in entries)
            self._vectors[name] = grown(self._vectors[name], size)
            self._vectors[name][rows] = np.frombuffer(packed, "<f2").reshape(-1, feature.dimensions)

    def drop(self, ids: list[str]) -> None:
        self.changes += 1
        self.rows.release(ids)

    def of_examples(self, examples: list[ExampleRecord]) -> ImageCache:
        """A cache of the same collection, with the examples in its rows from 0."""
        cache = ImageCache(self.collection)
        cache.put(
            [
                Entry(each.id, ImageRecord(vectors=each.vectors), dict(each.content))
                for each in examples
            ]
        )
        return cache

    @property
    def summaries(self) -> Pixels:
        """By row. Entries of vectors alone are black, and take no memory while all are such."""
        size = len(self.rows.ids)
        if len(self._summaries):
            return self._summaries[:size]
        return np.broadcast_to(_BLANK, (size, *_BLANK.shape))

    def vectors(self, name: str, rows: Rows) -> Floats:
        return self._vectors[name][rows].astype(np.float32)

    def all_have(self, name: str) -> bool:
        return not np.isnan(self._vectors[name][np.flatnonzero(self.rows.held), 0]).any()

    def is_unmarked(self, examples: Iterable[ExampleRecord]) -> Mask:
        free = self.rows.held.copy()
        free[self.rows.find(example.id for example in examples if not example.outside)] = False
        return free

    def unmarked(self, examples: Iterable[ExampleRecord]) -> Rows:
        """In the order of their keys, which is as good as random and the same on every replica."""
        rows = np.flatnonzero(self.is_unmarked(examples))
        return rows[np.argsort(self.rows.keys[rows])]
