"""How the strength and direction of edges, at three scales, go with brightness and place."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.decode.picture import Picture, resize
from lookalike_services.extractor.features.covariance import CELLS, by_cell, log_covariance

FAINT_EDGE = 1e-3  # in squared gradient; below it, direction is noise


def extract(picture: Picture) -> Floats:
    grain = by_cell(cv2.convertScaleAbs(cv2.Laplacian(picture.grey, cv2.CV_16S))) / 255
    fine = resize(picture.grey, 4 * CELLS, 4 * CELLS).astype(np.float32)
    fine /= 255
    middle = np.asarray(cv2.pyrDown(fine), np.float32)
    coarse = np.asarray(cv2.pyrDown(middle), np.float32)
    curvature = cv2.Laplacian(fine, cv2.CV_32F)
    spots = [np.sqrt(by_cell(np.maximum(signed, 0))) for signed in (curvature, -curvature)]
    edges = [measure for level in (fine, middle, coarse) for measure in _edges(level)]
    return log_covariance([coarse, np.sqrt(grain), *spots, *edges])


def _edges(grey: Floats) -> tuple[Floats, Floats, Floats]:
    """From each cell's structure tensor: how strong, how parallel and how upright its edges are."""
    across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    products = [across * across, down * down, across * down]
    if len(grey) == CELLS:  # one pixel has one direction, so look at its neighbours too
        products = [np.asarray(cv2.blur(product, (3, 3))) for product in products]
    xx, yy, xy = map(by_cell, products)
    energy = np.abs(xx + yy) + FAINT_EDGE
    strength = np.asarray(energy**0.25, np.float32)
    return strength, np.hypot(xx - yy, 2 * xy) / energy, (xx - yy) / energy
