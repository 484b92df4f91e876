"""Where the colours are: the mean CIELAB colour of each cell of a 4x4 grid."""

import cv2
import numpy as np

from lookalike_services.arrays import Floats
from lookalike_services.extractor.picture import Picture, resize

CELLS = 4


def extract(picture: Picture) -> Floats:
    means = resize(picture.small, CELLS, CELLS).astype(np.float32) / 255
    return np.asarray(cv2.cvtColor(means, cv2.COLOR_RGB2Lab), np.float32).ravel() / 100
