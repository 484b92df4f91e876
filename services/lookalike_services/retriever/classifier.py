"""A classifier: one feature's GHSOM, with a shard's images filed under its leaves."""

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Codes, Floats, Mask, Rows
from lookalike_services.core.features import Feature, unpack
from lookalike_services.core.rows import grown
from lookalike_services.retriever.fine_vectors import FineVectors
from lookalike_services.retriever.generation import load_model
from lookalike_services.retriever.ghsom import LeafIndex
from lookalike_services.vote.equation import errors_of


class Classifier:
    def __init__(self, feature: Feature, models: bytes) -> None:
        self.feature = feature
        self.calibration, ghsom = load_model(models, feature)
        self.leaves = LeafIndex(ghsom)
        self.has: Mask = np.zeros(0, np.bool_)  # by row: whether the image has this feature
        self._fine = None if feature.field else FineVectors(feature.dimensions)

    def put(self, rows: Rows, packed: list[bytes | None]) -> None:
        present = np.array([vector is not None for vector in packed])
        self.has = grown(self.has, int(rows.max()) + 1)
        self.has[rows] = present
        self.leaves.remove(rows[~present])
        if present.any():
            vectors = unpack([vector for vector in packed if vector], self.feature.dimensions)
            vectors = self.calibration.apply(vectors)
            self.leaves.put(rows[present], vectors)
            if self._fine:
                self._fine.put(rows[present], vectors)

    def remove(self, rows: Rows) -> None:
        self.has[rows] = False
        self.leaves.remove(rows)

    def score(self, query: Floats, rows: Rows) -> tuple[Floats, NDArray[np.uint8]]:
        """QE and LC of Eq. 1. They are 1 and 0 for an image that lacks the feature."""
        errors, layers = np.ones(len(rows), np.float32), np.zeros(len(rows), np.uint8)
        present = self.has[rows]
        if self._fine:
            errors[present] = self._fine.errors(query, rows[present])
        else:
            errors[present] = errors_of(self.leaves.similarities(query, rows[present]))
        layers[present] = self.leaves.layers(rows[present])
        return errors, layers

    def codes(self, rows: Rows) -> tuple[Codes, Floats]:
        """The images' vectors as int8 and their scales, which are 0 where one is lacking."""
        if (present := self.has[rows]).all():
            return self.leaves.codes(rows)
        codes = np.zeros((len(rows), self.feature.dimensions), np.int8)
        scales = np.zeros(len(rows), np.float32)
        codes[present], scales[present] = self.leaves.codes(rows[present])
        return codes, scales
