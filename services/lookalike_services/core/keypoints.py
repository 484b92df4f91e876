"""How an image's keypoints are stored: 20 bytes each.

A keypoint's *code* is its SIFT descriptor in 128 bits, one word for each side of its direction, so
that a mirror image only swaps the two words. Its *place* is four bytes: x and y in steps of the
picture's long side, its size, and its direction.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type Keypoints = NDArray[np.void]

KEYPOINT = np.dtype([("code", "<u8", 2), ("place", "<u4")])
STORED_COUNT = 160  # at most, so that an image takes under 4 KB of the index
NO_KEYPOINTS = b"\0"  # since an empty field counts as missing
CODE_BITS = 128
STEPS = 255  # of x and y, along the long side
STEPS_AN_OCTAVE = 16  # of the size, from SMALLEST_SIZE
SMALLEST_SIZE = 2.0**-11  # of the long side
STEPS_A_TURN = 256


def unpack_keypoints(packed: bytes) -> Keypoints:
    return np.frombuffer(packed, KEYPOINT, len(packed) // KEYPOINT.itemsize)


def join_keypoints(images: Sequence[bytes]) -> tuple[Keypoints, list[int]]:
    """Those of several stored images, and how many each has. An archive may have held too many."""
    counts = [min(len(each) // KEYPOINT.itemsize, STORED_COUNT) for each in images]
    parts = (each[: count * KEYPOINT.itemsize] for each, count in zip(images, counts, strict=True))
    return unpack_keypoints(b"".join(parts)), counts
