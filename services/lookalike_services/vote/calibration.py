"""How one classifier's raw vectors become unit vectors, and their similarities errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lookalike_services.arrays import Floats
from lookalike_services.classifiers import Scaling

REPULSION = 0.4  # of the negative examples, against 1 for the positive ones


def unit(vectors: Floats) -> Floats:
    """A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


@dataclass(frozen=True)
class Calibration:
    centre: Floats
    factors: Floats

    @classmethod
    def neutral(cls, dimensions: int) -> Self:
        return cls(np.zeros(dimensions, np.float32), np.ones(dimensions, np.float32))

    @classmethod
    def fit(cls, sample: Floats, scaling: Scaling) -> Self:
        neutral = cls.neutral(sample.shape[1])
        if scaling == "none":
            return neutral
        spread = sample.std(axis=0)
        factors = 1 / (spread + 0.1 * spread.mean() + 1e-6)
        return cls(0.95 * sample.mean(axis=0), neutral.factors if scaling == "centre" else factors)

    def apply(self, raw: Floats) -> Floats:
        return unit((raw - self.centre) * self.factors)

    def aim(self, positives: Floats, negatives: Floats, words: Floats | None = None) -> Floats:
        query = unit(self.apply(positives).sum(axis=0))
        if words is not None:
            query = unit(query + unit(words))
        return unit(query - REPULSION * unit(self.apply(negatives).sum(axis=0)))

    def errors(self, query: Floats, similarities: Floats) -> Floats:
        return np.clip((1 - similarities) / 2, 0, 1)
