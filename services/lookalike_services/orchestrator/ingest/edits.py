"""Tells an edit of a picture from another picture, by their summaries: 32x32 RGB pixels.

An edit is turned, cropped, resized, saved again or changed in tone as a whole. A change in one
place could as well be the next shot or another invoice, so it does not count.
"""

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Pixels
from lookalike_services.core.summary import SUMMARY_SIDE

type Cells = NDArray[np.float64]

# A crop's cells straddle those of the whole, so both are compared in a coarser grid.
CROP_SIDE = 12
CROP_SCALES = np.linspace(0.5, 1, 26)
CROP_STEP = 1 / 3  # in cells
LUMA = np.array([0.299, 0.587, 0.114])
# What a change of tone leaves unexplained, as shares of the contrast: overall, and in any cell.
ERROR, CELL_ERROR = 0.12, 0.6
FLAT_LEVELS = 3
INK_LEVELS = 100


def is_edit(old: Pixels, old_aspect: float, new: Pixels, new_aspect: float) -> bool:
    """Of two pictures whose pixels differ. An aspect is width over height."""
    before, after = old.astype(float), new.astype(float)
    if _is_page(before) or _differs_in_one_place(before, after):
        return False
    turns = [(np.rot90(after, k), new_aspect ** (-1) ** k) for k in range(4)]
    same_shape = [cells for cells, aspect in turns if abs(aspect / old_aspect - 1) < 0.02]
    if any(_is_retoned(before, each) for c in same_shape for each in (c, c[:, ::-1])):
        return True
    # Either may be the crop, since an edit can be undone.
    return any(
        _is_retoned(*_aligned(whole, part, stretch))
        for whole, part, stretch in (
            (before, after, new_aspect / old_aspect),
            (after, before, old_aspect / new_aspect),
        )
    )


def _distances_from_background(cells: Cells) -> Cells:
    distances: Cells = np.abs(cells - np.median(cells, axis=(0, 1))).max(axis=2)
    return distances


def _is_mostly_flat(cells: Cells) -> bool:
    return bool(np.median(_distances_from_background(cells)) <= FLAT_LEVELS)


def _is_page(cells: Cells) -> bool:
    """Print blurs to faint greys at this size, and what it says cannot be compared."""
    inked = _distances_from_background(cells) > INK_LEVELS
    return _is_mostly_flat(cells) and bool(inked.mean() < 0.05)


def _differs_in_one_place(old: Cells, new: Cells) -> bool:
    """Saving a photo again tips a few cells by one level. So does a digit on a plain ground."""
    difference = np.abs(old - new).max(axis=2)
    return bool((difference > 0).mean() < 0.1 and (difference.max() > 1 or _is_mostly_flat(old)))


def _is_retoned(old: Cells, new: Cells) -> bool:
    """Whether one curve for each channel, and a change of saturation, explain the difference."""
    before, after = old.reshape(-1, 3) / 255, new.reshape(-1, 3) / 255
    luma = before @ LUMA
    if (luma - luma.mean()) @ (after @ LUMA) <= 0:
        return False
    errors = []
    for source, target in zip(before.T, after.T, strict=True):
        terms = np.column_stack([np.vander(source, 4), luma])
        errors.append(target - terms @ np.linalg.lstsq(terms, target)[0])
    error = np.sqrt(np.square(errors).mean(axis=0))
    # Between neighbours, since any two skies or horizons agree in their broad shading.
    detail = np.sqrt(min(np.square(np.diff(new / 255, axis=axis)).mean() for axis in (0, 1)))
    contrast = min(np.sqrt(after.var(axis=0).mean()), 3 * detail)
    return bool(
        np.sqrt(np.square(error).mean()) < ERROR * contrast and error.max() < CELL_ERROR * contrast
    )


def _aligned(whole: Cells, part: Cells, stretch: float) -> tuple[Cells, Cells]:
    """The window of the whole that is most like the part, and the part, in the coarser grid."""
    [shrink] = _windows(SUMMARY_SIDE)
    small = _averaged(part, shrink, shrink)
    target = small @ LUMA - (small @ LUMA).mean()
    best, best_window = -np.inf, (shrink, shrink)
    for scale in CROP_SCALES:
        rows = _windows(SUMMARY_SIDE * scale * min(1, 1 / stretch))
        columns = _windows(SUMMARY_SIDE * scale * min(1, stretch))
        likeness = _correlations(rows @ (whole @ LUMA), columns, target)
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        if likeness[row, column] > best:
            best, best_window = likeness[row, column], (rows[row], columns[column])
    return _averaged(whole, *best_window), small


def _correlations(strips: Cells, columns: Cells, target: Cells) -> Cells:
    """Of each window `strip @ column.T` with a centred target, without forming the windows."""

    def products(left: Cells, right: Cells) -> Cells:
        return left.reshape(len(left), -1) @ right.reshape(len(right), -1).T

    sums = products(strips.sum(axis=1), columns.sum(axis=1))
    squares = products(strips.mT @ strips, columns.mT @ columns)
    spreads = np.sqrt((squares - sums**2 / CROP_SIDE**2).clip(1e-3))
    correlations: Cells = products(target.T @ strips, columns) / spreads
    return correlations


def _windows(length: float) -> Cells:
    """(positions, CROP_SIDE, SUMMARY_SIDE): weights that average a span of cells at each one."""
    starts = np.linspace(0, SUMMARY_SIDE - length, round((SUMMARY_SIDE - length) / CROP_STEP) + 1)
    edges = starts[:, None] + np.linspace(0, length, CROP_SIDE + 1)
    covered = (edges[..., None] - np.arange(SUMMARY_SIDE)).clip(0, 1)
    weights: Cells = np.diff(covered, axis=1) * CROP_SIDE / length
    return weights


def _averaged(cells: Cells, rows: Cells, columns: Cells) -> Cells:
    return (rows @ cells.transpose(2, 0, 1) @ columns.T).transpose(1, 2, 0)
