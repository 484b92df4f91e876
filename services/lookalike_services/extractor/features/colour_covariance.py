"""Which colours go together, where they lie, and how quickly they change."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.decode.picture import Picture, resize
from lookalike_services.extractor.features.covariance import CELLS, by_cell, log_covariance

RANGES = np.array([255, 85, 85], np.float32)  # of Y, Cr and Cb; photos use little of the last two


def extract(picture: Picture) -> Floats:
    fine = cv2.cvtColor(resize(picture.small, 2 * CELLS, 2 * CELLS), cv2.COLOR_RGB2YCrCb)
    coarse = by_cell(fine.astype(np.float32))
    changes = [by_cell(np.abs(cv2.Laplacian(level, cv2.CV_32F))) for level in (fine, coarse)]
    planes = np.dstack([(coarse - 128) / RANGES, *(np.sqrt(change / 255) for change in changes)])
    return log_covariance(list(planes.transpose(2, 0, 1)))
