"""The visual vocabulary: a GHSOM of keypoint codes, whose leaves are the visual words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Codes
from lookalike_services.core.keypoints import CODE_BITS, join_keypoints
from lookalike_services.retriever.ghsom import Ghsom, train
from lookalike_services.retriever.ghsom.best_first import Tree, likeliest_leaves
from lookalike_services.retriever.ghsom.model import Numbers

type Bits = NDArray[np.uint64]  # [keypoints, 2]

VOCABULARY_IMAGES = 2_000  # at most, whose keypoints it is trained on
_UNIT_SCALE: Any = np.float32(CODE_BITS**-0.5)  # which gives a code of signs length 1


def train_vocabulary(sample: Sequence[bytes], images: int) -> Ghsom:
    """From the packed keypoints of some of that many images. More images get finer words."""
    codes = join_keypoints(sorted(sample))[0]["code"]
    return train(_signs(codes).astype(np.float32), len(codes) * images // max(len(sample), 1))


class Vocabulary:
    def __init__(self, ghsom: Ghsom) -> None:
        self.size = len(ghsom.layers)  # words are numbered as units, so some numbers are unused
        # Leaves this small overstate what a unit gains below it, and the walk would open most maps.
        self._tree = Tree.of(ghsom)._replace(bonuses=np.zeros_like(ghsom.gains))

    def words(self, codes: Bits, count: int = 1) -> Numbers:
        """[keypoints, count]: the likeliest word first, and NONE if the vocabulary has no more."""
        return likeliest_leaves(self._tree, _signs(codes), _UNIT_SCALE, count)


def _signs(codes: Bits) -> Codes:
    bits = np.unpackbits(np.ascontiguousarray(codes).view(np.uint8), axis=1).view(np.int8)
    return bits + bits - np.int8(1)
