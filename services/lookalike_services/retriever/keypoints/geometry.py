"""Finds, for each image, the affine map that most of its matches with a query agree on.

A keypoint has a position, a size and a direction, so one match alone proposes a similarity. The
strongest matches each propose theirs, and the best is refitted to its inliers (Philbin and
others, 2007). Points are complex numbers, in units of their picture's long side.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Rows
from lookalike_services.core.kernels import kernel
from lookalike_services.core.keypoints import SMALLEST_SIZE, STEPS, STEPS_A_TURN, STEPS_AN_OCTAVE
from lookalike_services.retriever.keypoints.inverted_file import Places

type Points = NDArray[np.complex64]
type Affine = tuple[complex, complex, complex]  # a point z goes to a z + b conj(z) + c

PROPOSALS = 24
# How far an inlier's size and direction may be from the map's, as a share of its size.
ARM_TOLERANCE = 0.4
# How far it may lie from where the map puts it: a share of the stored picture's long side, and a
# share of its distance from the match that proposed the map.
TOLERANCE = 0.015
DRIFTS = 0.2, 0.05, 0.0  # for the proposal, and for each refit

_BYTE = np.arange(256)
_SIZES = (SMALLEST_SIZE * 2 ** (_BYTE / STEPS_AN_OCTAVE)).astype(np.float32)
_DIRECTIONS = np.exp(2j * np.pi * _BYTE / STEPS_A_TURN).astype(np.complex64)


class Frames(NamedTuple):
    """Keypoints, each as its centre and an arm of its size in its direction."""

    centres: Points
    arms: Points

    @classmethod
    def of(cls, places: Places) -> Frames:
        x, y, size, direction = np.ascontiguousarray(places).view(np.uint8).reshape(-1, 4).T
        centres = ((x + 1j * y) / STEPS).astype(np.complex64)
        return cls(centres, _SIZES[size] * _DIRECTIONS[direction])

    def take(self, indices: Rows) -> Frames:
        return Frames(self.centres[indices], self.arms[indices])

    def mirrored(self) -> Frames:
        """Flipped about x = 0."""
        return Frames(-self.centres.conj(), -self.arms.conj())


class Matches(NamedTuple):
    """Those of image i run from `starts[i]` to `starts[i + 1]`, the strongest first."""

    starts: Rows
    query: Frames
    stored: Frames
    weights: Floats


class Fits(NamedTuple):
    strengths: Floats  # the weight of the inliers
    inliers: Rows
    maps: Points  # [images, 3]: each an `Affine`


@kernel()
def fit_maps(matches: Matches) -> Fits:
    count = len(matches.starts) - 1
    fits = Fits(
        np.zeros(count, np.float32), np.zeros(count, np.intp), np.zeros((count, 3), np.complex64)
    )
    inliers = np.empty(len(matches.weights), np.intp)
    for image in range(count):
        start, stop = matches.starts[image], matches.starts[image + 1]
        best, proposer = 0.0, start
        for at in range(start, min(stop, start + PROPOSALS)):
            strength, _ = _agree(matches, image, _proposal(matches, at), at, DRIFTS[0], inliers)
            if strength > best:
                best, proposer = strength, at
        affine, found = _proposal(matches, proposer), 0
        for drift in DRIFTS:
            if found > 1:
                affine = _least_squares(matches.query, matches.stored, inliers[:found])
            strength, found = _agree(matches, image, affine, proposer, drift, inliers)
        fits.strengths[image], fits.inliers[image] = strength, found
        fits.maps[image, 0], fits.maps[image, 1], fits.maps[image, 2] = affine
    return fits


@kernel()
def _proposal(matches: Matches, at: int) -> Affine:
    turn = complex(matches.stored.arms[at] / matches.query.arms[at])
    return turn, 0j, matches.stored.centres[at] - turn * matches.query.centres[at]


@kernel()
def _agree(
    matches: Matches, image: int, affine: Affine, proposer: int, drift: float, inliers: Rows
) -> tuple[float, int]:
    """Lists the inliers, one for each spot, and returns their weight and their number."""
    starts, query, stored, weights = matches
    a, b, c = affine
    strength, count = 0.0, 0
    for at in range(starts[image], starts[image + 1]):
        centre, arm, target = query.centres[at], query.arms[at], stored.centres[at]
        if _square(a * arm - stored.arms[at]) > ARM_TOLERANCE**2 * _square(stored.arms[at]):
            continue
        reach = TOLERANCE**2 + drift**2 * _square(target - stored.centres[proposer])
        if _square(a * centre + b * centre.conjugate() + c - target) > reach:
            continue
        for other in range(count):
            if _square(stored.centres[inliers[other]] - target) < (TOLERANCE / 2) ** 2:
                break
            if query.centres[inliers[other]] == centre:
                break
        else:
            inliers[count] = at
            strength, count = strength + weights[at], count + 1
    return strength, count


@kernel()
def _least_squares(query: Frames, stored: Frames, inliers: Rows) -> Affine:
    """The arms count too, so that two matches, or many in a line, still settle the map."""
    source = target = 0j
    for at in inliers:
        source += query.centres[at] / len(inliers)
        target += stored.centres[at] / len(inliers)
    spread, skew, direct, mirrored = 0.0, 0j, 0j, 0j
    for at in inliers:
        z, w, arm = query.centres[at] - source, stored.centres[at] - target, query.arms[at]
        spread += _square(z) + _square(arm)
        skew += z * z
        direct += w * z.conjugate() + stored.arms[at] * arm.conjugate()
        mirrored += w * z
    determinant = spread**2 - _square(skew)
    a = (direct * spread - mirrored * skew.conjugate()) / determinant
    b = (mirrored * spread - direct * skew) / determinant
    return a, b, target - a * source - b * source.conjugate()


@kernel()
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
