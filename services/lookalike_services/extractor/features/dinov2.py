"""What the picture shows, as DINOv2-small sees it."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.registry import is_panorama
from lookalike_services.extractor import models
from lookalike_services.extractor.decode.picture import Picture

SIDE = 154  # 11 patches
KEPT = 0.875  # of a square picture's side, as the model's publisher crops
TILE_SHAPE = 4 / 3  # a panorama is cut into tiles about as long as a photo
MOST_TILES = 8


def extract(picture: Picture) -> Floats:
    """A panorama's is the mean of its tiles' vectors, so that its ends count like its middle."""
    if not is_panorama(picture.width, picture.height):
        return extract_version_1(picture)
    long, short = sorted((picture.width, picture.height), reverse=True)
    count = min(round(long / short / TILE_SHAPE), MOST_TILES)
    tiles = np.array_split(picture.rgb, count, axis=int(picture.width > picture.height))
    total = np.sum([models.run("dinov2", "image", _squeezed(tile)) for tile in tiles], axis=0)
    return np.asarray(total / np.linalg.norm(total), np.float32)


def extract_version_1(picture: Picture) -> Floats:
    return models.run("dinov2", "image", view(picture.rgb))


def view(rgb: Pixels) -> Pixels:
    """The middle of the picture. Half of its way to a square is cropped, and half squeezed."""
    sides = np.array(rgb.shape[:2])
    top, left = np.rint((sides - KEPT * np.sqrt(sides * sides.min())) / 2).astype(int)
    return _squeezed(rgb[top : sides[0] - top, left : sides[1] - left])


def _squeezed(rgb: Pixels) -> Pixels:
    return np.asarray(cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)
