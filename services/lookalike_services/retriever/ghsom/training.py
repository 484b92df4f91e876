"""Training a GHSOM: map by map from the top, by the rules in `growth.py`."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.retriever.ghsom import som
from lookalike_services.retriever.ghsom.growth import (
    TAU1,
    TAU2,
    GrowthRules,
    insert_line,
    leaf_limit,
)
from lookalike_services.retriever.ghsom.model import NONE, Ghsom, Numbers
from lookalike_services.retriever.ghsom.quantized import Quantized, quantize

DEEPEST = 16  # vectors that are all equally far apart split off only a few to a layer
# Neighbourhood radii in grid steps, one for each pass over the vectors.
ORDERING = (0.6, 0.4)
SETTLING = (0.3, 0.2, 0.2)
VECTORS_PER_UNIT = 32  # enough to decide where a map grows


def sample_size(population: int) -> int:
    """How many of a collection's vectors training needs."""
    return min(population, 200 * math.isqrt(population), 500_000)


class _Map(NamedTuple):
    grid: Floats
    layer: int
    members: Rows  # the vectors of the sample that it was trained on
    matches: som.Matches
    child_maps: Numbers


def train(
    sample: Floats, population: int, seed: int = 0, *, tau1: float = TAU1, tau2: float = TAU2
) -> Ghsom:
    """Train on a sample, `[vectors, dimensions]`, of a collection of `population` vectors."""
    vectors = _distinct(quantize(sample), np.random.default_rng(seed))
    count = len(vectors.codes)
    if count < 2:
        return Ghsom.single_leaf(sample.shape[1])
    limit = leaf_limit(population) * len(sample) / max(population, len(sample))
    from_layer0 = _distances_from_mean(vectors)
    rules = GrowthRules(tau1, tau2, float(from_layer0.sum()), max(limit, 8))

    maps: list[_Map] = []
    waiting = deque([(som.principal_corners(vectors), np.arange(count), from_layer0, 1)])
    while waiting:
        corners, members, from_parent, layer = waiting.popleft()
        grid, matches = _train_map(corners, vectors.take(members), from_parent, rules)
        errors, sizes = som.quantization_errors(grid, matches)
        expand = rules.units_expand(errors, sizes) & (sizes < len(members)) & (layer < DEEPEST)
        child_maps = np.full(len(errors), NONE, np.int32)
        maps.append(_Map(grid, layer, members, matches, child_maps))
        for unit in np.flatnonzero(expand):
            child_maps[unit] = len(maps) + len(waiting)
            corners = som.child_corners(grid, int(unit))
            won = matches.units == unit
            waiting.append((corners, members[won], matches.distances[won], layer + 1))
    return _flatten(maps)


def _train_map(
    grid: Floats, vectors: Quantized, from_parent: Floats, rules: GrowthRules
) -> tuple[Floats, som.Matches]:
    """Learn and grow by turns on a few of the vectors, then settle on all of them.

    `from_parent` has their distances from the parent unit, which add up to its qe.
    """
    count = len(vectors.codes)
    while True:
        units = grid.shape[0] * grid.shape[1]
        some = vectors.take(slice(VECTORS_PER_UNIT * units))
        grid, matches = _fit(grid, some, ORDERING)
        errors, sizes = som.quantization_errors(grid, matches)
        parent_error = float(from_parent[: len(some.codes)].sum())
        if units >= rules.most_units(count) or not rules.map_grows(errors, sizes, parent_error):
            break
        grid = insert_line(grid, errors)
    grid, matches = _fit(grid, vectors, SETTLING)
    if np.ptp(matches.units) == 0:
        # A cluster much tighter than its parent map can fall wholly into one corner.
        return _fit(som.principal_corners(vectors), vectors, ())
    return grid, matches


def _fit(grid: Floats, vectors: Quantized, radii: tuple[float, ...]) -> tuple[Floats, som.Matches]:
    matches = som.best_matches(grid, vectors)
    for radius in radii:
        grid = som.learn(grid, vectors, matches, radius)
        matches = som.best_matches(grid, vectors)
    return grid, matches


def _distances_from_mean(vectors: Quantized) -> Floats:
    """Layer 0 is one unit at the mean of the vectors. Unlike the others, it is not normalised."""
    mean = np.einsum("ij,i->j", *vectors) / len(vectors.codes)
    products = np.einsum("ij,j->i", vectors.codes, mean) * vectors.scales
    squares: Floats = np.maximum(1 - 2 * products + mean @ mean, 0)
    return np.sqrt(squares)


def _distinct(vectors: Quantized, random: np.random.Generator) -> Quantized:
    """Drop zero vectors and repeats, which no map can part. Shuffle, so any prefix is a sample."""
    multipliers = random.integers(2**63, size=vectors.codes.shape[1])
    hashes = np.einsum("ij,j->i", vectors.codes, multipliers)
    firsts: Rows = np.unique(hashes, return_index=True)[1]
    return vectors.take(firsts[vectors.scales[firsts] > 0])


def _flatten(maps: list[_Map]) -> Ghsom:
    shapes = np.array([each.grid.shape[:2] for each in maps], np.int32)
    sizes = shapes.prod(axis=1)
    weights = quantize(np.concatenate([row for each in maps for row in each.grid]))
    return Ghsom(
        shapes=shapes,
        first_units=np.cumsum([0, *sizes], dtype=np.int32),
        weights=weights.codes,
        scales=weights.scales,
        child_maps=np.concatenate([each.child_maps for each in maps]),
        layers=np.array([each.layer for each in maps], np.int32).repeat(sizes),
        gains=_gains(maps),
    )


def _gains(maps: list[_Map]) -> Floats:
    """For each unit, the mean similarity of its vectors to their leaves, less that to the unit."""
    from_leaf = np.empty(len(maps[0].members), np.float32)
    for each in maps:  # deeper maps come later
        from_leaf[each.members] = each.matches.distances
    gains = []
    for each in maps:
        units, count = each.matches.units, len(each.child_maps)
        gained = (each.matches.distances**2 - from_leaf[each.members] ** 2) / 2
        gains.append(np.bincount(units, gained, count) / np.bincount(units, None, count).clip(1))
    return np.concatenate(gains, dtype=np.float32)
