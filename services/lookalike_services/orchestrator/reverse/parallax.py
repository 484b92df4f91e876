"""Tells another shot of a scene from an edit of one picture.

An edit moves all pixels by one smooth map. Between two shots, near things shift against far ones,
and living things move. So corners are tracked from one picture to the other, and how far they stray
from the best map is measured against how exactly blur, noise and compression let them be placed.
"""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats, Mask, Pixels

PATCH = 15  # pixels a side
MOST_CORNERS, FEWEST_CORNERS = 200, 12
SAME_PATCH = 0.7  # a correlation. A corner under a caption has less, and tells nothing.
STRAY = 0.45  # of a corner's uncertainty
MOST_STRAYING = 0.1  # of the corners
FITS = 5


def has_parallax(one: Pixels, other: Pixels, inside: Mask) -> bool:
    """Of two aligned pictures of even contrast. False where too few corners can tell."""
    starts, ends = _tracks(one, other, inside)
    if len(starts) < FEWEST_CORNERS:
        return False
    correlation, uncertainty = _likeness(_patches(one, starts), _patches(other, ends))
    same = correlation > SAME_PATCH
    if np.count_nonzero(same) < FEWEST_CORNERS:
        return False
    tolerance = STRAY * uncertainty[same]
    residuals = _residuals(starts[same], ends[same], tolerance)
    return bool(np.mean(residuals > tolerance) > MOST_STRAYING)


def _tracks(one: Pixels, other: Pixels, inside: Mask) -> tuple[Floats, Floats]:
    """[corners, 2]: where they lie in each picture."""
    room = cv2.erode(inside.view(np.uint8), np.ones((PATCH, PATCH), np.uint8), borderValue=[0])
    spacing = (one.size / MOST_CORNERS / 2) ** 0.5
    corners = cv2.goodFeaturesToTrack(one, MOST_CORNERS, 0.1, spacing, mask=room, blockSize=7)
    if corners is None:
        return np.empty((0, 2), np.float32), np.empty((0, 2), np.float32)
    tracked, found, _ = cv2.calcOpticalFlowPyrLK(
        one, other, corners, corners.copy(), winSize=(PATCH, PATCH), maxLevel=2
    )
    return np.asarray(corners[found > 0], np.float32), np.asarray(tracked[found > 0], np.float32)


def _patches(picture: Pixels, centres: Floats) -> Floats:
    """[corners, PATCH, PATCH], each less its mean."""
    size = PATCH, PATCH
    cut = [cv2.getRectSubPix(picture, size, at, patchType=cv2.CV_32F) for at in centres.tolist()]
    return np.asarray(cut - np.mean(cut, axis=(1, 2), keepdims=True), np.float32)


def _likeness(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Of each pair of patches: their correlation, and their uncertainty in pixels.

    That is the shift, in the direction with the least shared detail, which would change a patch by
    as much as the two differ anyway.
    """
    shared, first, second = (
        (a * b).mean(axis=(1, 2)) for a, b in ((one, other), (one, one), (other, other))
    )
    slopes = (np.gradient(patches, axis=(1, 2)) for patches in (one, other))
    tensors = np.einsum("anyx,bnyx->nab", *slopes) / PATCH**2
    weakest = np.linalg.eigvalsh((tensors + tensors.mT) / 2)[:, 0]
    difference = first + second - 2 * shared + 1  # at least that of rounding
    return shared / np.sqrt(first * second + 1), np.sqrt(difference / weakest.clip(1e-3))


def _residuals(starts: Floats, ends: Floats, tolerance: Floats) -> Floats:
    """What is left of the shifts after a robust fit of the maps that a flat picture can undergo.

    The terms are an affine map's, a slight perspective's, and that of a lens's radial distortion,
    which a photo of a print has.
    """
    points, shifts = starts @ [1, 1j], (ends - starts) @ [1, 1j]
    z = (points - points.mean()) / points.std()
    terms = np.stack([z**0, z, z.conj(), z**2, abs(z) ** 2, z * abs(z) ** 2], axis=1)
    residuals = shifts
    for _ in range(FITS):
        weights = 1 / np.hypot(tolerance, abs(residuals))
        residuals = shifts - terms @ np.linalg.lstsq(terms * weights[:, None], shifts * weights)[0]
    return np.asarray(abs(residuals), np.float32)
