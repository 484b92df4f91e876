"""Training a GHSOM: maps grow in width under tau1, and the hierarchy in depth under tau2."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from lookalike_services.arrays import Floats, Rows
from lookalike_services.retriever.ghsom import som
from lookalike_services.retriever.ghsom.model import NONE, Ghsom
from lookalike_services.retriever.ghsom.quantized import Quantized, quantize

TAU1 = 0.03
TAU2 = 0.02
FEWEST_TO_SPLIT = 16
# Neighbourhood radii in grid steps, one for each pass over the vectors.
ORDERING = (0.6, 0.4)
SETTLING = (0.3, 0.2, 0.2)
VECTORS_PER_UNIT = 32  # enough to decide where a map grows


def sample_size(population: int) -> int:
    """How many of a collection's vectors training needs."""
    return min(population, 200 * math.isqrt(population))


def leaf_limit(population: int) -> float:
    """The most vectors a leaf should hold. It balances choosing leaves against reading them."""
    return max(48, math.sqrt(population) / 4)


@dataclass(frozen=True)
class Rules:
    """When growth stops. Sizes count vectors of the sample."""

    tau1: float
    tau2: float
    layer0_error: float
    leaf_limit: float

    def map_grows(self, errors: Floats, parent_error: float) -> bool:
        """MQE > tau1 * qe of the parent, where MQE is the mean qe of the occupied units."""
        return bool(errors.sum() > self.tau1 * parent_error * np.count_nonzero(errors))

    def unit_expands(self, error: float, size: int) -> bool:
        """qe > tau2 * qe of layer 0, or the unit holds more than a leaf should."""
        too_coarse = error > self.tau2 * self.layer0_error and size >= FEWEST_TO_SPLIT
        return too_coarse or size > self.leaf_limit

    def most_units(self, size: int) -> float:
        """A map is wide enough once its units are half-full leaves."""
        return 2 * size / self.leaf_limit


def train(
    sample: Floats, population: int, seed: int = 0, *, tau1: float = TAU1, tau2: float = TAU2
) -> Ghsom:
    """Train on a sample, `[vectors, dimensions]`, of a collection of `population` vectors."""
    vectors = _distinct(quantize(sample), np.random.default_rng(seed))
    count = len(vectors.codes)
    if count < 2:
        return Ghsom.single_leaf(sample.shape[1])
    limit = leaf_limit(population) * len(sample) / max(population, len(sample))
    rules = Rules(tau1, tau2, _error_about_mean(vectors), max(limit, 4))

    grids, child_maps, layers, radii = [], [], [], []
    waiting = deque([(_corners_from(vectors), np.arange(count), 1)])
    while waiting:
        corners, members, layer = waiting.popleft()
        grid, matches = _train_map(corners, vectors.take(members), rules)
        grids.append(grid)
        for unit, (place, error) in enumerate(
            np.ndenumerate(som.quantization_errors(grid, matches))
        ):
            won = members[matches.units == unit]
            expands = len(won) < len(members) and rules.unit_expands(error, len(won))
            child_maps.append(len(grids) + len(waiting) if expands else NONE)
            layers.append(layer)
            radii.append(error / max(len(won), 1))
            if expands:
                waiting.append((som.child_corners(grid, *place), won, layer + 1))

    shapes = np.array([grid.shape[:2] for grid in grids], np.int32)
    weights = quantize(np.concatenate([grid.reshape(-1, sample.shape[1]) for grid in grids]))
    return Ghsom(
        shapes=shapes,
        first_units=np.cumsum([0, *shapes.prod(axis=1)], dtype=np.int32),
        weights=weights.codes,
        scales=weights.scales,
        child_maps=np.array(child_maps, np.int32),
        layers=np.array(layers, np.int32),
        radii=np.array(radii, np.float32),
    )


def _train_map(grid: Floats, vectors: Quantized, rules: Rules) -> tuple[Floats, som.Matches]:
    count = len(vectors.codes)
    mean_distance = _error_about_mean(vectors) / count
    while True:
        units = grid.shape[0] * grid.shape[1]
        some = Quantized(*(array[: VECTORS_PER_UNIT * units] for array in vectors))
        grid, matches = _fit(grid, some, ORDERING)
        errors = som.quantization_errors(grid, matches)
        parent_error = mean_distance * len(some.codes)
        if units >= rules.most_units(count) or not rules.map_grows(errors, parent_error):
            break
        grid = som.grow(grid, errors)
    grid, matches = _fit(grid, vectors, SETTLING)
    if np.ptp(matches.units) == 0:
        # A cluster much tighter than its parent map can fall wholly into one corner.
        return _fit(_corners_from(vectors), vectors, ())
    return grid, matches


def _fit(grid: Floats, vectors: Quantized, radii: tuple[float, ...]) -> tuple[Floats, som.Matches]:
    matches = som.best_matches(grid, vectors)
    for radius in radii:
        grid = som.learn(grid, vectors, matches, radius)
        matches = som.best_matches(grid, vectors)
    return grid, matches


def _error_about_mean(vectors: Quantized) -> float:
    """qe of a single unit at the mean of the vectors. For the whole sample, that is layer 0."""
    lone_unit = np.zeros((1, 1, vectors.codes.shape[1]), np.float32)
    return float(_fit(lone_unit, vectors, (1.0,))[1].distances.sum())


def _corners_from(vectors: Quantized) -> Floats:
    return vectors.take(np.arange(4) % len(vectors.codes)).floats().reshape(2, 2, -1)


def _distinct(vectors: Quantized, random: np.random.Generator) -> Quantized:
    """Drop zero vectors and repeats, which no map can part. Shuffle, so any prefix is a sample."""
    multipliers = random.integers(2**63, size=vectors.codes.shape[1])
    hashes = np.einsum("ij,j->i", vectors.codes, multipliers)
    firsts: Rows = np.unique(hashes, return_index=True)[1]
    return vectors.take(firsts[vectors.scales[firsts] > 0])
