"""One self-organizing map: how it learns, and how it and its child maps start.

A grid holds a map's weights as floats, `[rows, columns, dimensions]`. Weights are unit vectors,
so the nearest unit is the one with the greatest dot product (Kohonen's dot-product map).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Codes, Floats, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.retriever.ghsom.quantized import Quantized, distances, dot, quantize
from lookalike_services.vote.calibration import unit as unit_length


class Matches(NamedTuple):
    """For each vector, its best-matching unit and its distance from that unit."""

    units: Rows
    distances: Floats


def best_matches(grid: Floats, vectors: Quantized) -> Matches:
    units = np.empty(len(vectors.codes), np.intp)
    similarities = np.empty(len(units), np.float32)
    _match_all(*quantize(grid.reshape(-1, grid.shape[2])), vectors.codes, units, similarities)
    return Matches(units, distances(similarities * vectors.scales))


def quantization_errors(grid: Floats, matches: Matches) -> tuple[Floats, Rows]:
    """qe of each unit, the sum of the distances of the vectors it won; and how many those are."""
    units = grid.shape[0] * grid.shape[1]
    errors = np.bincount(matches.units, matches.distances, units).astype(np.float32)
    return errors, np.bincount(matches.units, minlength=units)


@cache
def neighbourhood(rows: int, columns: int, radius: float) -> Floats:
    """h, `[units, units]`: a Gaussian of the distance between two units on the grid."""
    places = np.indices((rows, columns), np.float32).reshape(2, -1)
    squares = np.square(places[:, :, None] - places[:, None, :]).sum(axis=0)
    # The floor keeps denormal numbers, which are slow, out of the products.
    weights: Floats = np.exp(np.maximum(-squares / (2 * radius**2), -30))
    return weights


def learn(grid: Floats, vectors: Quantized, matches: Matches, radius: float) -> Floats:
    """The batch rule: each weight becomes the mean of all vectors, weighted by h of their unit."""
    rows, columns, dimensions = grid.shape
    sums = np.zeros((rows * columns, dimensions), np.float32)
    _add_to_units(*vectors, matches.units, sums)
    return unit_length(neighbourhood(rows, columns, radius) @ sums).reshape(grid.shape)


def principal_corners(vectors: Quantized) -> Floats:
    """The 2x2 start of the top map: untwisted, along the two ways in which vectors vary most."""
    some = vectors.take(slice(64)).floats()
    mean = some.mean(axis=0)
    _, spreads, axes = np.linalg.svd((some - mean) / len(some) ** 0.5, full_matrices=False)
    down, across = (spreads[:, None] * axes).take([0, 1], axis=0, mode="clip")
    return unit_length(mean + np.array([-down, down])[:, None] + np.array([-across, across]))


def child_corners(grid: Floats, unit: int) -> Floats:
    """The 2x2 start of a unit's child map, which faces the same way as the unit's own map.

    Each corner is the mean of the unit and its two neighbours on that side.
    """
    row, column = divmod(unit, grid.shape[1])
    above_and_below = _either_side(grid[:, column], row)
    left_and_right = _either_side(grid[row], column)
    return unit_length(grid[row, column] + above_and_below[:, None] + left_and_right[None, :])


def _either_side(line: Floats, at: int) -> Floats:
    """A unit's two neighbours in a row or column. A missing one is the other, mirrored."""
    before = line[at - 1] if at > 0 else 2 * line[at] - line[at + 1]
    after = line[at + 1] if at + 1 < len(line) else 2 * line[at] - line[at - 1]
    return np.array([before, after])


@kernel(inline="always")
def best_matching_unit(
    weights: Codes, scales: Floats, start: int, stop: int, codes: Codes, i: int
) -> tuple[int, np.float32]:
    """Which of the units from `start` to `stop` wins `codes[i]`, and their dot product."""
    winner, highest = start, np.float32(-np.inf)
    for unit in range(start, stop):
        similarity = np.float32(dot(weights, unit, codes, i)) * scales[unit]
        if similarity > highest:
            winner, highest = unit, similarity
    return winner, highest


@kernel()
def _match_all(weights: Codes, scales: Floats, codes: Codes, winners: Rows, best: Floats) -> None:
    for i in range(len(codes)):
        winners[i], best[i] = best_matching_unit(weights, scales, 0, len(weights), codes, i)


@kernel()
def _add_to_units(codes: Codes, scales: Floats, units: Rows, sums: Floats) -> None:
    for i in range(len(codes)):
        unit, scale = units[i], scales[i]
        for j in range(codes.shape[1]):
            sums[unit, j] += np.float32(codes[i, j]) * scale
