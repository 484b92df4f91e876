"""Rotation-invariant uniform local binary patterns at three scales (Ojala and others, 2002)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.kernels import kernel
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.features.histograms import hellinger

SCALES = ((8, 1), (16, 2), (24, 3))  # neighbours, radius


def extract(picture: Picture) -> Floats:
    return hellinger(np.concatenate([pattern_shares(picture.grey, *scale) for scale in SCALES]))


def pattern_shares(grey: Pixels, neighbours: int, radius: int) -> Floats:
    """The share of each of the `neighbours + 2` patterns among pixels whose circle is inside."""
    counts = _count_patterns(grey.ravel(), grey.shape[1], radius, *_circle(neighbours, radius))
    return np.asarray(counts / counts.sum(), np.float32)


@cache
def _circle(neighbours: int, radius: int) -> tuple[NDArray[np.intp], Floats]:
    """For each neighbour, the four pixels around it as (row, column), and their weights."""
    angles = 2 * np.pi * np.arange(neighbours) / neighbours
    points = (radius * np.stack([-np.sin(angles), np.cos(angles)], axis=1)).round(5)[:, None]
    corners = np.floor(points) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    weights = (1 - np.abs(points - corners)).prod(axis=2)
    # A corner beyond the radius has no weight, but it must still lie inside the image.
    return corners.clip(max=radius).astype(np.intp), weights.astype(np.float32)


@kernel(fastmath=True)
def _count_patterns(
    grey: Pixels, width: int, radius: int, corners: NDArray[np.intp], weights: Floats
) -> NDArray[np.intp]:
    # The image is one long row here, so that each neighbour is a single loop that vectorizes.
    levels = grey.astype(np.float32)
    first = radius * width + radius
    size = len(levels) - 2 * first
    centre = levels[first:]
    patterns = np.zeros(size, np.uint32)
    neighbours = len(weights)
    for neighbour in range(neighbours):
        at = first + corners[neighbour, :, 0] * width + corners[neighbour, :, 1]
        a, b, c, d = levels[at[0] :], levels[at[1] :], levels[at[2] :], levels[at[3] :]
        wa, wb, wc, wd = weights[neighbour]
        bit = np.uint32(1 << neighbour)
        for i in range(size):
            # The small allowance keeps rounding from turning an equal neighbour into a darker one.
            level = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i] + np.float32(1e-4)
            patterns[i] |= bit if level >= centre[i] else np.uint32(0)

    for i in range(size):
        pattern = patterns[i]
        turned = np.uint32(pattern >> 1 | (pattern & 1) << (neighbours - 1))
        uniform = _count_bits(np.uint32(pattern ^ turned)) <= 2
        patterns[i] = _count_bits(pattern) if uniform else neighbours + 1

    counts = np.zeros(neighbours + 2, np.intp)
    for start in range(0, size, width):
        for label in patterns[start : start + width - 2 * radius]:
            counts[label] += 1
    return counts


@kernel(inline="always")
def _count_bits(bits: np.uint32) -> np.uint32:
    bits = np.uint32(bits - (bits >> 1 & 0x55555555))
    bits = np.uint32((bits & 0x33333333) + (bits >> 2 & 0x33333333))
    return np.uint32(np.uint32((bits + (bits >> 4) & 0x0F0F0F0F) * 0x01010101) >> 24)
