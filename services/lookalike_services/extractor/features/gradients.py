"""Which way edges run in each part of the picture, on a coarse and a finer grid."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats
from lookalike_services.core.kernels import kernel
from lookalike_services.extractor.decode.picture import Picture, resize
from lookalike_services.extractor.features.histograms import hellinger

SIDE = 128
CELLS = 4
DIRECTIONS = 8


def extract(picture: Picture) -> Floats:
    grey = resize(picture.grey, SIDE, SIDE)
    across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    fine = _sum_by_cell(*(np.asarray(part, np.float32) for part in cv2.cartToPolar(across, down)))
    coarse = fine.reshape(2, CELLS // 2, 2, CELLS // 2, DIRECTIONS).sum(axis=(1, 3))
    return hellinger(np.concatenate([fine.ravel(), coarse.ravel()]))


@kernel()
def _sum_by_cell(magnitude: Floats, angle: Floats) -> Floats:
    """Each edge is shared between the two nearest directions; opposite ones count as the same."""
    sums = np.zeros((CELLS, CELLS, DIRECTIONS), np.float32)
    for row in range(SIDE):
        for column in range(SIDE):
            y, x = row * CELLS // SIDE, column * CELLS // SIDE
            direction = angle[row, column] * (DIRECTIONS / np.pi)
            below = int(direction)
            onward = magnitude[row, column] * (direction - below)
            sums[y, x, below % DIRECTIONS] += magnitude[row, column] - onward
            sums[y, x, (below + 1) % DIRECTIONS] += onward
    return sums
