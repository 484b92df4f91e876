"""SIFT keypoints (Lowe, 2004), as RootSIFT (Arandjelović and Zisserman, 2012) in 128 bits.

An image keeps few, so they are the large and strong ones, which outlast edits, from all over it.
A query has many more, and from a larger picture, since the image may be only a part of it.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Pixels, Rows
from lookalike_services.core.keypoints import (
    KEYPOINT,
    NO_KEYPOINTS,
    SMALLEST_SIZE,
    STEPS,
    STEPS_A_TURN,
    STEPS_AN_OCTAVE,
    STORED_COUNT,
)

# Pictures are resized to the area of a square of this side.
STORED_SIDE, QUERY_SIDE = 224, 320
QUERY_COUNT = 800
LONGEST_SIDE = 2048
LEAST_CONTRAST = 0.01  # a quarter of the usual, for fog and snow
CELLS = 6  # a side, over which keypoints are spread

# The mean of half a RootSIFT descriptor on photos, in thousandths: 8 cells of 8 directions.
_MEAN = np.array(
    [
        [73, 63, 56, 58, 61, 47, 41, 52],
        [116, 83, 57, 53, 55, 47, 49, 76],
        [118, 74, 48, 46, 55, 53, 59, 88],
        [74, 52, 41, 47, 62, 59, 57, 66],
        [89, 68, 58, 65, 74, 57, 47, 59],
        [155, 94, 59, 61, 67, 55, 52, 90],
        [157, 90, 50, 54, 67, 62, 61, 99],
        [90, 59, 46, 58, 77, 68, 60, 70],
    ]
).ravel()
# How alike a descriptor's values are in neighbouring cells, and in neighbouring directions.
CELL_CORRELATION, DIRECTION_CORRELATION = 0.7, 0.6


def extract(rgb: Pixels) -> bytes:
    return _keypoints(rgb, STORED_SIDE, STORED_COUNT)


def extract_query(rgb: Pixels) -> bytes:
    return _keypoints(rgb, QUERY_SIDE, QUERY_COUNT)


def _keypoints(rgb: Pixels, side: int, count: int) -> bytes:
    grey = _resized(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8), side)
    sift = cv2.SIFT.create(contrastThreshold=LEAST_CONTRAST, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(grey, None)
    if not found:
        return NO_KEYPOINTS
    table = np.array([(*each.pt, each.size, each.angle, each.response) for each in found], "f4")
    chosen = _choose(table, grey.shape, count)
    keypoints = np.empty(len(chosen), KEYPOINT)
    keypoints["code"] = _codes(np.asarray(descriptors[chosen], np.float32))
    keypoints["place"] = _places(table[chosen], max(grey.shape))
    return keypoints.tobytes()


def _resized(grey: Pixels, side: int) -> Pixels:
    scale = min(side / grey.size**0.5, LONGEST_SIDE / max(grey.shape))
    height, width = (max(round(length * scale), 1) for length in grey.shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(grey, (width, height), interpolation=method), np.uint8)


def _choose(table: Floats, shape: tuple[int, ...], count: int) -> Rows:
    """The more of a cell's keypoints are chosen, the less the next counts."""
    x, y, size, _, response = table.T
    strength = response * size
    cells = (y * CELLS // shape[0]) * CELLS + x * CELLS // shape[1]
    order = np.lexsort((-strength, cells))
    stronger = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return order[np.argsort(-strength[order] / (1 + stronger), kind="stable")[:count]]


def _codes(descriptors: Floats) -> NDArray[np.uint64]:
    roots = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
    cells = roots.reshape(-1, 4, 4, 8)
    mirrored = cells[:, ::-1, :, -np.arange(8)]
    halves = np.stack([cells[:, :2], mirrored[:, :2]], axis=1).reshape(-1, 2, 64)
    bits = (1000 * halves - _MEAN) @ _whitening() > 0
    return np.packbits(bits.reshape(-1, 128), axis=1).view("<u8")


@cache
def _whitening() -> NDArray[np.float64]:
    """Undoes those correlations, so that each bit of a code tells something new."""
    apart = abs(np.subtract.outer(range(8), range(8)))
    cells = np.kron(CELL_CORRELATION ** apart[:2, :2], CELL_CORRELATION ** apart[:4, :4])
    directions = DIRECTION_CORRELATION ** np.minimum(apart, 8 - apart)
    variances, axes = np.linalg.eigh(np.kron(cells, directions))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


def _places(table: Floats, long_side: int) -> NDArray[np.uint32]:
    x, y, size, angle, _ = table.T
    steps = [
        (x + 0.5) / long_side * STEPS,
        (y + 0.5) / long_side * STEPS,
        np.log2(size / long_side / SMALLEST_SIZE) * STEPS_AN_OCTAVE,
        np.rint(angle / 360 * STEPS_A_TURN) % STEPS_A_TURN,
    ]
    return np.rint(np.stack(steps, axis=1)).clip(0, 255).astype(np.uint8).view("<u4").ravel()
