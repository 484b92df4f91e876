"""What one shard holds of one collection, under one generation."""

import heapq
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from sortedcontainers import SortedList

from lookalike.v1.metadata_pb2 import Condition
from lookalike_services.core.arrays import Mask, Rows
from lookalike_services.core.features import Feature, unpack
from lookalike_services.core.metadata import metadata_of
from lookalike_services.core.rows import RowNumbers, grown
from lookalike_services.retriever.columns import MetadataTable
from lookalike_services.retriever.generation import load_model
from lookalike_services.retriever.ghsom import LeafIndex
from lookalike_services.store.images import Entry
from lookalike_services.vote.calibration import Calibration


class Classifier(NamedTuple):
    feature: Feature
    calibration: Calibration
    leaves: LeafIndex


class Shard:
    def __init__(self, features: Iterable[Feature], generation: int, models: bytes) -> None:
        self.generation = generation
        self.rows = RowNumbers()
        self.metadata = MetadataTable()
        self.classifiers: dict[str, Classifier] = {}
        for feature in features:
            calibration, ghsom = load_model(models, feature)
            self.classifiers[feature.name] = Classifier(feature, calibration, LeafIndex(ghsom))
        self.fields = [
            each.feature.field for each in self.classifiers.values() if each.feature.field
        ]
        self._sorted_ids: SortedList[str] = SortedList()
        self._hashes = np.zeros(0, np.uint64)

    def __len__(self) -> int:
        return len(self.rows)

    def put(self, entries: list[Entry]) -> None:
        self._sorted_ids.update(entry.id for entry in entries if entry.id not in self.rows.row_of)
        rows = self.rows.assign([entry.id for entry in entries])
        self._hashes = grown(self._hashes, len(self.rows.ids))
        self._hashes[rows] = [_short(entry.record.sha256) for entry in entries]
        for row, entry in zip(rows.tolist(), entries, strict=True):
            self.metadata.set(row, metadata_of(entry.id, entry.record))
        for feature, calibration, leaves in self.classifiers.values():
            packed = [entry.vector(feature) for entry in entries]
            present = np.array([vector is not None for vector in packed])
            leaves.remove(rows[~present])
            if present.any():
                vectors = unpack([vector for vector in packed if vector], feature.dimensions)
                leaves.put(rows[present], calibration.apply(vectors))

    def drop(self, ids: list[str]) -> None:
        for image_id in ids:
            self._sorted_ids.discard(image_id)
        rows = self.rows.release(ids)
        self._hashes[rows] = 0
        for row in rows.tolist():
            self.metadata.set(row, {})
        for classifier in self.classifiers.values():
            classifier.leaves.remove(rows)

    def missing(self, classifier: str) -> int:
        """How many images lack its vector."""
        return len(self) - len(self.classifiers[classifier].leaves)

    def incomplete(self, ids: list[str]) -> list[str]:
        """Those that lack a vector that their bytes would give."""
        built_in = [name for name, each in self.classifiers.items() if each.feature.field]
        short = [self.classifiers[name].leaves for name in built_in if self.missing(name)]
        row_of = self.rows.row_of
        return [each for each in ids if any(row_of[each] not in leaves for leaves in short)]

    def select(self, where: Iterable[Condition]) -> Mask:
        return self.metadata.select(where) & self.rows.held

    def copies_of(self, hashes: Iterable[bytes]) -> Rows:
        matches = [np.flatnonzero(self._hashes == _short(sha256)) for sha256 in set(hashes)]
        return np.concatenate([np.empty(0, np.intp), *matches])

    def first_ids(self, selected: Mask, after: str, limit: int) -> list[str]:
        """The first ids that sort after another, among the selected rows."""
        count = np.count_nonzero(selected)
        # Walking all ids in order takes about limit * len(self) / count steps.
        if count * count < limit * len(self):
            ids = (self.rows.ids[row] for row in np.flatnonzero(selected).tolist())
            return heapq.nsmallest(limit, (each for each in ids if each > after))
        later = self._sorted_ids.irange(after, inclusive=(False, True))
        return list(islice((each for each in later if selected[self.rows.row_of[each]]), limit))


def _short(sha256: bytes) -> int:
    return int.from_bytes(sha256[:8], "little")
