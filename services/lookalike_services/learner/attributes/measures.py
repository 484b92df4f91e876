"""The named measures of a picture and of a colour's region. Each gives about 0 to 1 an image."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Pixels
from lookalike_services.core.kernels import kernel
from lookalike_services.core.summary import SUMMARY_SIDE
from lookalike_services.learner.attributes.colours import BASIC, Basic

# The pixels whose centres lie at least a fifth of the way from each border.
MIDDLE = np.zeros((SUMMARY_SIDE, SUMMARY_SIDE), np.bool_)
_MARGIN = round(SUMMARY_SIDE / 5)
_INNER = slice(_MARGIN, SUMMARY_SIDE - _MARGIN)
MIDDLE[_INNER, _INNER] = True

EDGE_STEP = 40  # grey levels between neighbours
FLAT_STEP = 4
_PLACES = (np.arange(SUMMARY_SIDE, dtype=np.float32) + 0.5) / SUMMARY_SIDE
_ROWS, _COLUMNS = 2, 1  # the axis to sum along for a profile over each


@kernel()
def middle(planes: Pixels) -> Pixels:
    side = SUMMARY_SIDE - 2 * _MARGIN
    inner = np.empty((len(planes), 3, side, side), np.uint8)
    for number, plane, row in np.ndindex(len(planes), 3, side):
        line = planes[number, plane, row + _MARGIN]
        for column in range(side):
            inner[number, plane, row, column] = line[column + _MARGIN]
    return inner


def mean(values: NDArray[np.integer | np.bool_]) -> Floats:
    """Of each image. The sum is exact, so it does not depend on the other images."""
    flat = values.reshape(len(values), -1)
    sums = _sums(flat.view(np.uint8) if flat.dtype == np.bool_ else flat)
    return np.asarray(sums / flat.shape[1], np.float32)


@kernel()
def _sums(rows: NDArray[Any]) -> NDArray[np.int32]:
    """NumPy's sum would first convert every value."""
    sums = np.empty(len(rows), np.int32)
    for number in range(len(rows)):
        row, total = rows[number], np.int32(0)
        for at in range(len(row)):
            total = np.int32(total + np.int32(row[at]))
        sums[number] = total
    return sums


def colour_similarity(planes: Pixels) -> Floats:
    """The cosine between the proportions of the basic colours in the whole and in the middle."""
    masks = [Basic(name).mask(planes) for name in BASIC]
    whole = np.array([mean(mask) for mask in masks])
    inner = np.array([mean(mask[:, _INNER, _INNER]) for mask in masks])
    lengths = np.sqrt((whole**2).sum(axis=0) * (inner**2).sum(axis=0))
    return _ratio((whole * inner).sum(axis=0), lengths)


def edge_points(planes: Pixels) -> Floats:
    across, down = _steps(planes)
    return mean(across + down > EDGE_STEP)


def smoothness(planes: Pixels) -> Floats:
    across, down = _steps(planes)
    return mean(across + down <= FLAT_STEP)


def uprightness(planes: Pixels) -> Floats:
    """How much of the change in grey comes from vertical lines and not horizontal ones."""
    across, down = map(mean, _steps(planes))
    return _ratio(across, across + down)


def graininess(planes: Pixels) -> Floats:
    """How much of the change in grey turns back at the next pixel."""
    grey = _grey(planes)
    left, right, above, below = _neighbours(grey)
    twice = 2 * grey[:, 1:-1, 1:-1]
    bends = mean(np.abs(left + right - twice) + np.abs(above + below - twice))
    return _ratio(bends, bends + mean(np.abs(right - left) + np.abs(below - above)))


def roundness(planes: Pixels) -> Floats:
    """How much of the change in grey comes from lines that run around the centre, not to it."""
    left, right, above, below = _neighbours(_grey(planes))
    across, down = right - left, below - above
    offsets = np.indices(across.shape[1:]) - (across.shape[1] - 1) / 2
    sine, cosine = np.rint(64 * offsets / np.hypot(*offsets)).astype(np.int16)
    around = mean(np.abs(across * cosine + down * sine))
    return _ratio(around, around + mean(np.abs(across * sine - down * cosine)))


def brightness(planes: Pixels) -> Floats:
    return mean(_grey(planes)) / np.float32(255)


def colourfulness(planes: Pixels) -> Floats:
    return mean(np.ptp(planes, axis=1)) / np.float32(255)


def contrast(planes: Pixels) -> Floats:
    return _deviation(_grey(planes)) / 127.5


def symmetry(planes: Pixels) -> Floats:
    """How well the left half mirrors the right."""
    grey = _grey(planes)
    return 1 - _ratio(_deviation(grey - grey[..., ::-1]), 2 * _deviation(grey)) ** 2


def _grey(planes: Pixels) -> NDArray[np.int16]:
    red, green, blue = planes.swapaxes(0, 1).astype(np.int16)
    return np.asarray((5 * red + 9 * green + 2 * blue) >> 4)


def _steps(planes: Pixels) -> tuple[NDArray[np.int16], NDArray[np.int16]]:
    """From each pixel to the next one across, and the next one down."""
    grey = _grey(planes)
    corner = grey[:, :-1, :-1]
    return np.abs(grey[:, :-1, 1:] - corner), np.abs(grey[:, 1:, :-1] - corner)


def _neighbours[Item: np.generic](pixels: NDArray[Item]) -> tuple[NDArray[Item], ...]:
    """Left of, right of, above and below each pixel that has all four."""
    return pixels[:, 1:-1, :-2], pixels[:, 1:-1, 2:], pixels[:, :-2, 1:-1], pixels[:, 2:, 1:-1]


def _deviation(grey: NDArray[np.int16]) -> Floats:
    return _root(mean(np.square(grey, dtype=np.int32)) - mean(grey) ** 2)


def _root(variance: Floats) -> Floats:
    return np.asarray(np.sqrt(variance.clip(min=0)), np.float32)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.maximum(whole, 1e-6), np.float32)


def _expectation(axis: int, function: Floats, region: Mask) -> Floats:
    """The mean of a function of the row, or of the column, over a region's pixels."""
    profile = np.einsum("nrc->nr" if axis == _ROWS else "nrc->nc", region.view(np.uint8))
    return _ratio((profile * function).sum(axis=1), profile.sum(axis=1, dtype=np.float32))


def _dispersion(axis: int, region: Mask) -> Floats:
    square = _expectation(axis, _PLACES**2, region)
    return _root(square - _expectation(axis, _PLACES, region) ** 2)


def compactness(region: Mask) -> Floats:
    """The share of a region's pixels that lie inside it and not on its border."""
    left, right, above, below = _neighbours(region)
    inside = region[:, 1:-1, 1:-1] & left & right & above & below
    return _ratio(mean(inside), mean(region) * (SUMMARY_SIDE / (SUMMARY_SIDE - 2)) ** 2)


def tallness(region: Mask) -> Floats:
    """0 for a level line, a half for a disc, and 1 for an upright line."""
    down, across = _dispersion(_ROWS, region), _dispersion(_COLUMNS, region)
    return _ratio(down, down + across)


def balance(region: Mask) -> Floats:
    """The share of a region that its mirror image covers."""
    return _ratio(mean(region & region[..., ::-1]), mean(region))


OF_PICTURE: dict[str, Callable[[Pixels], Floats]] = {
    "colour similarity": colour_similarity,
    "edge points": edge_points,
    "smoothness": smoothness,
    "graininess": graininess,
    "uprightness": uprightness,
    "roundness": roundness,
    "brightness": brightness,
    "colourfulness": colourfulness,
    "contrast": contrast,
    "symmetry": symmetry,
}
TEXTURES = tuple(OF_PICTURE)[2:]

_AXES = {"row": _ROWS, "column": _COLUMNS}
PLACEMENT: dict[str, Callable[[Mask], Floats]] = {
    **{f"{name} mean": partial(_expectation, axis, _PLACES) for name, axis in _AXES.items()},
    **{f"{name} dispersion": partial(_dispersion, axis) for name, axis in _AXES.items()},
}
FOURIER: dict[str, Callable[[Mask], Floats]] = {
    f"{name} {wave} {order}": partial(_expectation, axis, function(2 * np.pi * order * _PLACES))
    for name, axis in _AXES.items()
    for wave, function in (("cosine", np.cos), ("sine", np.sin))
    for order in (1, 2)
}
SHAPES: dict[str, Callable[[Mask], Floats]] = {
    "compactness": compactness,
    "tallness": tallness,
    "balance": balance,
}
OF_REGION = PLACEMENT | FOURIER | SHAPES
