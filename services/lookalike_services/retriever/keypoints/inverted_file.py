"""Keypoints filed by visual word, so that a query reads only those under its own words.

It is a list of segments, each sorted by word. Keypoints are added as a new segment, and segments
of like size are merged. Removing an image only marks it; a merge leaves its keypoints out.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from lookalike_services.core.arrays import Mask
from lookalike_services.core.kernels import kernel
from lookalike_services.retriever.ghsom.model import NONE, Numbers
from lookalike_services.retriever.keypoints.vocabulary import Bits

type Places = NDArray[np.uint32]

LARGEST_MERGE = 4_000_000  # keypoints, which bounds the pause and the memory that a merge takes
FARTHEST = 36  # bits in which the codes of a match may differ
NEAREST = 128  # matches kept for each keypoint of a query


class Segment(NamedTuple):
    starts: Numbers  # [words + 1]
    codes: Bits
    places: Places
    images: Numbers


class Nearest(NamedTuple):
    """[query keypoints, NEAREST], nearest first. Unused entries are farther than FARTHEST."""

    distances: NDArray[np.uint8]
    images: Numbers
    places: Places


class InvertedFile:
    def __init__(self, words: int) -> None:
        self._words = words
        self._segments: list[Segment] = []

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)

    def __len__(self) -> int:
        return sum(len(segment.images) for segment in self._segments)

    def add(self, words: Numbers, codes: Bits, places: Places, images: Numbers, held: Mask) -> None:
        """`held` tells which image numbers are still in use."""
        order = np.argsort(words, kind="stable")
        starts = np.searchsorted(words[order], np.arange(self._words + 1)).astype(np.int32)
        newest = Segment(starts, codes[order], places[order], images[order])
        while self._segments:
            older, newer = len(self._segments[-1].images), len(newest.images)
            if older > 2 * newer or older + newer > LARGEST_MERGE:
                break
            newest = _merged((self._segments.pop(), newest), held)
        self._segments.append(newest)

    def renumber(self, held: Mask) -> None:
        """Leaves out the images that are not held, and numbers the others from 0."""
        numbers = np.cumsum(held, dtype=np.int32) - 1
        for at, segment in enumerate(self._segments):
            kept = self._segments[at] = _merged((segment,), held)
            kept.images[:] = numbers[kept.images]
        self._segments = [segment for segment in self._segments if len(segment.images)]

    def nearest(self, words: Numbers, codes: Bits, allowed: Mask) -> Nearest:
        """For each code, the nearest that allowed images have under its words."""
        shape = len(codes), NEAREST
        found = Nearest(
            np.full(shape, FARTHEST + 1, np.uint8),
            np.empty(shape, np.int32),
            np.empty(shape, np.uint32),
        )
        for segment in self._segments:
            _scan(segment, words, codes, allowed, found)
        return found


@kernel()
def _scan(segment: Segment, words: Numbers, codes: Bits, allowed: Mask, found: Nearest) -> None:
    stored = segment.codes
    for keypoint in range(len(codes)):
        left, right = codes[keypoint, 0], codes[keypoint, 1]
        worst = found.distances[keypoint, -1]
        for word in words[keypoint]:
            if word == NONE:
                break
            for at in range(np.uint32(segment.starts[word]), np.uint32(segment.starts[word + 1])):
                distance = _count_bits(stored[at, 0] ^ left) + _count_bits(stored[at, 1] ^ right)
                if distance < worst and allowed[segment.images[at]]:
                    _insert(found, keypoint, distance, segment.images[at], segment.places[at])
                    worst = found.distances[keypoint, -1]


@kernel(inline="always")
def _insert(found: Nearest, keypoint: int, distance: int, image: int, place: int) -> None:
    distances, images, places = found
    rank = min(int(np.searchsorted(distances[keypoint], FARTHEST + 1)), NEAREST - 1)
    while rank and distances[keypoint, rank - 1] > distance:
        distances[keypoint, rank] = distances[keypoint, rank - 1]
        images[keypoint, rank] = images[keypoint, rank - 1]
        places[keypoint, rank] = places[keypoint, rank - 1]
        rank -= 1
    distances[keypoint, rank], images[keypoint, rank] = distance, image
    places[keypoint, rank] = place


def _merged(segments: tuple[Segment, ...], held: Mask) -> Segment:
    count = sum(np.count_nonzero(held[segment.images]) for segment in segments)
    merged = Segment(
        np.zeros_like(segments[0].starts),
        np.empty((count, 2), np.uint64),
        np.empty(count, np.uint32),
        np.empty(count, np.int32),
    )
    _copy_held(segments, held, merged)
    return merged


@kernel()
def _copy_held(segments: tuple[Segment, ...], held: Mask, into: Segment) -> None:
    count = 0
    for word in range(len(into.starts) - 1):
        for starts, codes, places, images in segments:
            for at in range(starts[word], starts[word + 1]):
                if held[images[at]]:
                    into.codes[count, 0], into.codes[count, 1] = codes[at, 0], codes[at, 1]
                    into.places[count], into.images[count] = places[at], images[at]
                    count += 1
        into.starts[word + 1] = count


def _population_count(_: Any, word: Any) -> Any:
    """The number of set bits in a word, inside Numba: one instruction on most processors."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_count_bits: Any = intrinsic(_population_count)
