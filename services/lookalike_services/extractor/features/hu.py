"""Hu's seven moment invariants of the figure that Otsu's threshold parts from its ground."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.extractor.decode.picture import Picture

# Each invariant's degree in the normalized moments. Taking that root brings them to one scale
# and, unlike the usual logarithm, stays steady where an invariant passes through zero.
DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])


def extract(picture: Picture) -> Floats:
    invariants = cv2.HuMoments(cv2.moments(segment(picture.grey))).ravel()
    # Signs are dropped, so a mirror image has the same shape.
    return np.asarray(np.log1p(100 * np.abs(invariants) ** (1 / DEGREES)), np.float32)


def segment(grey: Pixels) -> Pixels:
    """1 on the figure, which is the side of the threshold that touches the border less."""
    light = np.asarray(cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1], np.uint8)
    border = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    return light ^ np.uint8(2 * np.count_nonzero(border) > len(border))
