"""The keypoints of a shard's images, and the images whose keypoints lie as a query's do."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Floats, Mask, Rows
from lookalike_services.core.keypoints import (
    CODE_BITS,
    KEYPOINT,
    STORED_COUNT,
    Keypoints,
    join_keypoints,
    unpack_keypoints,
)
from lookalike_services.core.rows import grown
from lookalike_services.retriever.ghsom import NONE, Ghsom
from lookalike_services.retriever.ghsom.model import Numbers
from lookalike_services.retriever.keypoints.geometry import Frames, Matches, fit_maps
from lookalike_services.retriever.keypoints.inverted_file import FARTHEST, InvertedFile, Nearest
from lookalike_services.retriever.keypoints.vocabulary import Bits, Vocabulary

PROBES = 8  # words read for each keypoint of a query
FEWEST_INLIERS = 3
MOST_FITS = 1_000  # images whose geometry is looked at, for each of a query and its mirror image
TYPICAL_DISTANCE = 28  # bits between the codes of a true match after a strong edit
RIVAL_MARGIN = 4  # another match this many bits farther is still a rival
MOST_WASTE = 1 / 32  # of the index, that removed images may take up


class Candidate(NamedTuple):
    row: int
    strength: float
    inliers: int
    affine: Floats  # [2, 3]: from the query to the image, in units of their long sides


class KeypointIndex:
    """Each version of an image gets a number of its own, since rows are used again."""

    def __init__(self, vocabulary: Ghsom) -> None:
        self._vocabulary = Vocabulary(vocabulary)
        self._file = InvertedFile(self._vocabulary.size)
        self._rows = np.zeros(0, np.intp)  # by number; NONE once removed
        self._digests = np.zeros(0, np.int64)  # by row; 0 where it has no keypoints

    @property
    def nbytes(self) -> int:
        return self._file.nbytes + self._rows.nbytes + self._digests.nbytes

    def put(self, rows: Rows, packed: Sequence[bytes]) -> None:
        self._digests = grown(self._digests, int(rows.max(initial=NONE)) + 1)
        digests = np.array([hash(each) for each in packed], np.int64)
        changed = self._digests[rows] != digests  # a change of metadata leaves them as they are
        self.remove(rows[changed])
        self._digests[rows] = digests
        new = np.flatnonzero(changed & (digests != 0)).tolist()
        if not new:
            return
        keypoints, counts = join_keypoints([packed[at] for at in new])
        numbers = np.arange(len(self._rows), len(self._rows) + len(new), dtype=np.int32)
        images = numbers.repeat(counts)
        self._rows = np.concatenate([self._rows, rows[new]])
        words = self._vocabulary.words(keypoints["code"])[:, 0]
        self._file.add(words, keypoints["code"], keypoints["place"], images, self._rows != NONE)

    def remove(self, rows: Rows) -> None:
        if not self._digests[rows].any():
            return
        self._digests[rows] = 0
        self._rows[np.isin(self._rows, rows)] = NONE
        held = self._rows != NONE
        if np.count_nonzero(~held) > MOST_WASTE * len(held):
            self._file.renumber(held)
            self._rows = self._rows[held]

    def search(self, query: Keypoints, selected: Mask) -> list[Candidate]:
        """The likeliest of the selected rows, each under the map that suits it best."""
        allowed = np.append(selected, False)[self._rows]  # NONE picks the last
        codes, frames = query["code"], Frames.of(query["place"])
        plain = self._candidates(codes, frames, allowed)
        mirrored = [
            each._replace(affine=each.affine * np.array([-1, 1, 1], np.float32))
            for each in self._candidates(codes[:, ::-1], frames.mirrored(), allowed)
        ]
        best: dict[int, Candidate] = {}
        for each in sorted(plain + mirrored, key=lambda each: -each.strength):
            best.setdefault(each.row, each)
        return list(best.values())

    def _candidates(self, codes: Bits, frames: Frames, allowed: Mask) -> list[Candidate]:
        codes = codes.copy()
        nearest = self._file.nearest(self._vocabulary.words(codes, PROBES), codes, allowed)
        keypoints, ranks = np.nonzero(nearest.distances <= FARTHEST)
        images, weights = nearest.images[keypoints, ranks], _weights(nearest, keypoints, ranks)
        order = _most_matched(images, weights)
        numbers, starts = np.unique(images[order], return_index=True)
        stored = Frames.of(nearest.places[keypoints[order], ranks[order]])
        query = frames.take(keypoints[order])
        fits = fit_maps(Matches(np.append(starts, len(order)), query, stored, weights[order]))
        return [
            Candidate(
                int(self._rows[numbers[at]]),
                float(fits.strengths[at]),
                int(fits.inliers[at]),
                _matrix(*fits.maps[at]),
            )
            for at in np.flatnonzero(fits.inliers >= FEWEST_INLIERS)
        ]


@cache
def warm_up() -> None:
    """Compiles or loads the kernels, so that no search waits for them."""
    packed = np.random.default_rng(0).bytes(STORED_COUNT * KEYPOINT.itemsize)
    index = KeypointIndex(Ghsom.single_leaf(CODE_BITS))
    for row in range(2):
        index.put(np.array([row]), [packed])
    index.remove(np.array([0]))
    index.search(unpack_keypoints(packed), np.ones(2, np.bool_))


def _weights(nearest: Nearest, keypoints: Rows, ranks: Rows) -> Floats:
    """A match counts for less the farther it is, and the more rivals it has.

    So a watermark that many images bear does not push a true match off the list.
    """
    distances = nearest.distances[keypoints, ranks]
    keys = keypoints * 256 + distances  # ascending
    rivals = np.searchsorted(keys, keys + RIVAL_MARGIN, "right") - np.arange(len(keys)) + ranks
    weights = np.exp(-((distances / TYPICAL_DISTANCE) ** 2)) / np.sqrt(rivals)
    return np.asarray(weights, np.float32)


def _most_matched(images: Numbers, weights: Floats) -> Rows:
    """The matches of the images that have the most weight, by image and then strongest first."""
    totals = np.bincount(images, weights) * (np.bincount(images) >= FEWEST_INLIERS)
    chosen = totals > 0
    if np.count_nonzero(chosen) > MOST_FITS:
        chosen = totals >= np.partition(totals[chosen], -MOST_FITS)[-MOST_FITS]
    kept = np.flatnonzero(chosen[images])
    return kept[np.lexsort((-weights[kept], images[kept]))]


def _matrix(a: complex, b: complex, c: complex) -> Floats:
    columns = np.array([a + b, 1j * (a - b), c])
    return np.array([columns.real, columns.imag], np.float32)
