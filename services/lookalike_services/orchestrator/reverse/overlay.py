"""Lays one picture over another, and tells whether they show the same where they overlap.

Keypoints agree wherever two pictures share anything, be it only a watermark. So the whole overlap
is compared, by the correlation of fine detail, which changes of colour and light leave alone.
"""

from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lookalike_services.core.arrays import Floats, Mask, Pixels
from lookalike_services.orchestrator.reverse.parallax import has_parallax

type Matrix = NDArray[np.float64]  # [3, 3]: a homography

COMPARED_SIDE = 176  # the overlap is compared at no more than this many pixels squared
CLOSER_SIDE = 256  # and searched for parallax at no more than this
FEWEST_PIXELS = 32 * 32
LEAST_OVERLAP = 0.3  # of the smaller picture. Two logos in opposite corners overlap by less.
ALIGNMENTS = 2
GRID = 9  # points a side that are tracked to align the pictures
FEWEST_TRACKED = 12
WINDOW = 9  # pixels a side in which detail is correlated
NOISE = 1.5  # grey levels of detail that compression alone may add
CORRELATED = 0.7
WHITENING_FLOOR = 0.05  # of the energy, below which a direction is not made to count more
LEAST_AGREEMENT = 0.55
# A map with perspective means a photo of a print, which agrees all over, or else another view.
SLANTED, LEAST_AGREEMENT_AT_A_SLANT = 1.06, 0.75
# A level of grey that fills this much of both pictures is the paper of a page or an interface.
PAPER_SHARE, PAPER_WEIGHT = 0.15, 0.05


class Overlay(NamedTuple):
    # [corners, 2]: the outline of what agrees, in units of each picture's long side
    in_query: Floats
    in_image: Floats
    mirrored: bool
    rotation: float  # in degrees clockwise, after any mirroring
    agreement: float  # the share of the overlap's detail that agrees


def grey_of(file: bytes) -> Pixels:
    with Image.open(BytesIO(file)) as picture:
        return np.asarray(picture.convert("L"))


def overlay(query: Pixels, image: Pixels, affine: Floats) -> Overlay | None:
    """None unless the pictures agree under a map near this one, in units of their long sides."""
    homography = np.vstack([affine, [0, 0, 1]])
    to_view, size = _view(query, image, homography, COMPARED_SIDE)
    if size[0] * size[1] < FEWEST_PIXELS:
        return None
    fixed, in_image = _warp(image, to_view, size)
    moved, in_query = _warp(query, to_view @ homography, size)
    for _ in range(ALIGNMENTS):
        correction = _alignment(moved, fixed, in_image & in_query)
        if correction is None:
            break
        homography = np.linalg.inv(to_view) @ correction @ to_view @ homography
        moved, in_query = _warp(query, to_view @ homography, size)
    agreement, agrees = _compare(moved, fixed, in_image & in_query)
    if agreement < LEAST_AGREEMENT:
        return None
    hull = cv2.convexHull(cv2.findNonZero(agrees.view(np.uint8)))
    outline = _mapped(hull, np.linalg.inv(to_view))
    seen = _mapped(outline, np.linalg.inv(homography))
    depths = seen @ homography[2, :2] + homography[2, 2]
    if depths.max() > SLANTED * depths.min() and agreement < LEAST_AGREEMENT_AT_A_SLANT:
        return None
    if _is_another_shot(query, image, homography):
        return None
    return Overlay(seen, outline, *_turn(homography, seen.mean(axis=0)), agreement)


def _is_another_shot(query: Pixels, image: Pixels, homography: Matrix) -> bool:
    to_view, size = _view(query, image, homography, CLOSER_SIDE)
    if size[0] * size[1] < FEWEST_PIXELS:
        return False
    fixed, in_image = _warp(image, to_view, size)
    moved, in_query = _warp(query, to_view @ homography, size)
    return has_parallax(_even_contrast(fixed), _even_contrast(moved), in_image & in_query)


def _turn(homography: Matrix, point: Floats) -> tuple[bool, float]:
    """Whether the map mirrors, and how far it then turns what is near a point."""
    near = _mapped(point + np.array([(0, 0), (0.01, 0), (0, 0.01)]), homography)
    across, down = (near[1:] - near[0]) @ [1, 1j]
    mirrored = bool((down / across).imag < 0)
    return mirrored, float(np.angle((-across if mirrored else across) - 1j * down, deg=True))


def _mapped(points: NDArray[np.generic], homography: Matrix) -> Floats:
    mapped = cv2.perspectiveTransform(points.reshape(-1, 1, 2).astype(np.float32), homography)
    return np.asarray(mapped, np.float32).reshape(-1, 2)


def _corners(picture: Pixels) -> Floats:
    height, width = np.divide(picture.shape, max(picture.shape))
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)


def _scale(homography: Matrix) -> float:
    return float(np.sqrt(abs(np.linalg.det(homography[:2, :2] / homography[2, 2]))))


def _view(
    query: Pixels, image: Pixels, homography: Matrix, side: int
) -> tuple[Matrix, tuple[int, int]]:
    """The map from the image to the pixels in which the overlap is compared, and their extent."""
    outlines = cv2.convexHull(_mapped(_corners(query), homography)), _corners(image)
    area, overlap = cv2.intersectConvexConvex(*outlines)
    if area <= LEAST_OVERLAP * min(map(cv2.contourArea, outlines)) or not area:
        return np.eye(3), (0, 0)
    zoom = min(side / area**0.5, max(image.shape), max(query.shape) / _scale(homography))
    corners = zoom * overlap.reshape(-1, 2)
    (left, top), (width, height) = corners.min(axis=0), np.ptp(corners, axis=0)
    return np.array([(zoom, 0, -left), (0, zoom, -top), (0, 0, 1)]), (int(width), int(height))


def _warp(picture: Pixels, homography: Matrix, size: tuple[int, int]) -> tuple[Floats, Mask]:
    """The picture as the view shows it, and where the view lies inside it."""
    pixel = 1 / max(picture.shape)
    from_pixels = homography @ [(pixel, 0, pixel / 2), (0, pixel, pixel / 2), (0, 0, 1)]
    inside = cv2.warpPerspective(np.ones_like(picture), from_pixels, size, flags=cv2.INTER_NEAREST)
    blur = min(0.5 / _scale(from_pixels), 8)  # against aliasing
    smooth = cv2.GaussianBlur(picture, (0, 0), blur).astype(np.float32)
    warped = cv2.warpPerspective(smooth, from_pixels, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.float32), inside > 0


def _local_mean(values: Floats, side: int = WINDOW) -> Floats:
    return np.asarray(cv2.blur(values, (side, side)), np.float32)


def _even_contrast(picture: Floats) -> Pixels:
    centred = picture - _local_mean(picture, 15)
    even: Floats = centred / np.sqrt(_local_mean(centred**2, 15) + 4 * NOISE**2)
    return (128 + 40 * even).clip(0, 255).astype(np.uint8)


def _alignment(moved: Floats, fixed: Floats, inside: Mask) -> Matrix | None:
    """The homography that most of a grid of points follow, from one picture to the other."""
    height, width = inside.shape
    steps = (np.arange(GRID) + 0.5) / GRID
    grid = np.stack(np.meshgrid(steps * width, steps * height), axis=-1, dtype=np.float32)
    points = grid[inside[grid[..., 1].astype(int), grid[..., 0].astype(int)]]
    if len(points) < FEWEST_TRACKED:
        return None
    tracked, found, _ = cv2.calcOpticalFlowPyrLK(
        _even_contrast(moved),
        _even_contrast(fixed),
        points,
        points.copy(),
        winSize=(15, 15),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05),
    )
    kept = found.ravel() > 0
    if np.count_nonzero(kept) < FEWEST_TRACKED:
        return None
    correction, inliers = cv2.findHomography(
        points[kept], tracked[kept], cv2.USAC_DEFAULT, 1, maxIters=100
    )
    if correction is None or np.count_nonzero(inliers) < max(FEWEST_TRACKED, kept.sum() / 4):
        return None
    correction = np.asarray(correction, np.float64)
    is_near = abs(_mapped(grid, correction) - grid.reshape(-1, 2)).max() < min(height, width) / 4
    return correction if is_near else None


def _compare(one: Floats, other: Floats, inside: Mask) -> tuple[float, Mask]:
    """The share of the detail that agrees, and where it does.

    The middle counts most, since frames, captions and neighbours in a collage lie at the edge.
    """
    correlation, energy = _correlation(_gradients(one) * inside, _gradients(other) * inside)
    height, width = inside.shape
    middle = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1]) ** 0.5
    weights = inside * middle * energy / (energy + NOISE**2)
    weights[_near_paper(one, other, inside)] *= PAPER_WEIGHT
    agrees = inside & (correlation > CORRELATED)
    return float(weights[agrees].sum() / (weights.sum() + 1e-9)), agrees


def _gradients(picture: Floats) -> Floats:
    """[2, height, width]: across and down."""
    smooth = cv2.GaussianBlur(picture, (0, 0), 0.7)
    return np.array([cv2.Sobel(smooth, cv2.CV_32F, 1 - i, i, scale=1 / 8) for i in (0, 1)])


def _correlation(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Of two pictures' gradients around each pixel, and the energy of the stronger.

    The gradients are whitened, so that the weaker direction counts as much. Or else any two lines
    of text, and any two straight edges, would correlate.
    """
    own = _products(one, one), _products(other, other)
    energies = [across + down + 1e-3 for across, down, _ in own]
    energy = np.maximum(*energies)
    across, down, mixed = own[0] / energies[0] + own[1] / energies[1]
    floor = WHITENING_FLOOR + NOISE**2 / 8 / energy
    inverse = np.array([down + floor, across + floor, -2 * mixed])
    shared, first, second = ((inverse * each).sum(axis=0) for each in (_products(one, other), *own))
    return shared / np.sqrt((first * second).clip(1e-6)), energy


def _products(one: Floats, other: Floats) -> Floats:
    """[3, height, width]: a structure tensor's terms across, down and mixed."""
    mixed = (one[0] * other[1] + one[1] * other[0]) / 2
    return np.array([_local_mean(each) for each in (*(one * other), mixed)])


def _near_paper(one: Floats, other: Floats, inside: Mask) -> Mask:
    """Where text and controls stand, which must not outweigh a photo among them."""
    paper = inside.copy()
    for picture in (one, other):
        counts = np.bincount(picture[inside].astype(np.uint8), minlength=256)
        paper &= abs(picture - np.convolve(counts, np.ones(3), "same").argmax()) < 4
    if np.count_nonzero(paper) < PAPER_SHARE * np.count_nonzero(inside):
        return np.zeros_like(inside)
    return cv2.dilate(paper.view(np.uint8), np.ones((WINDOW, WINDOW), np.uint8)) > 0
