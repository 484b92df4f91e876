"""What the picture shows, as DINOv2-small sees it."""

import cv2
import numpy as np

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.extractor import models
from lookalike_services.extractor.decode.picture import Picture

SIDE = 154  # 11 patches
KEPT = 0.875  # of a square picture's side, as the model's publisher crops


def extract(picture: Picture) -> Floats:
    return models.run("dinov2", "image", view(picture.rgb))


def view(rgb: Pixels) -> Pixels:
    """The middle of the picture. Half of its way to a square is cropped, and half squeezed."""
    sides = np.array(rgb.shape[:2])
    top, left = np.rint((sides - KEPT * np.sqrt(sides * sides.min())) / 2).astype(int)
    middle = rgb[top : sides[0] - top, left : sides[1] - left]
    return np.asarray(cv2.resize(middle, (SIDE, SIDE), interpolation=cv2.INTER_AREA), np.uint8)
