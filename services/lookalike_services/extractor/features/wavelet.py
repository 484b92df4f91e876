"""The strength of horizontal, vertical and diagonal detail at four levels of a Haar transform."""

import numpy as np

from lookalike_services.core.arrays import Floats
from lookalike_services.core.kernels import kernel
from lookalike_services.extractor.decode.picture import Picture

LEVELS = 4


def extract(picture: Picture) -> Floats:
    """For each level, the mean magnitude of its three bands and then their root mean square."""
    approximation = picture.grey.astype(np.float32)
    strengths = []
    for _ in range(LEVELS):
        approximation, strength = _haar_step(approximation)
        strengths.append(strength)
    return np.log1p(np.concatenate(strengths))


@kernel(fastmath=True)
def _haar_step(image: Floats) -> tuple[Floats, Floats]:
    """Halves the image, leaving out an odd last row or column, and measures what was lost."""
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    approximation = np.empty((rows, columns), np.float32)
    half = np.float32(0.5)
    sum_h = sum_v = sum_d = squares_h = squares_v = squares_d = np.float32(0)
    for row in range(rows):
        upper, lower = image[2 * row], image[2 * row + 1]
        for column in range(columns):
            a, b = upper[2 * column] * half, upper[2 * column + 1] * half
            c, d = lower[2 * column] * half, lower[2 * column + 1] * half
            approximation[row, column] = a + b + c + d
            horizontal, vertical, diagonal = a + b - c - d, a - b + c - d, a - b - c + d
            sum_h += abs(horizontal)
            sum_v += abs(vertical)
            sum_d += abs(diagonal)
            squares_h += horizontal * horizontal
            squares_v += vertical * vertical
            squares_d += diagonal * diagonal
    strength = np.array([sum_h, sum_v, sum_d, squares_h, squares_v, squares_d])
    strength /= rows * columns
    strength[3:] = np.sqrt(strength[3:])
    return approximation, strength
