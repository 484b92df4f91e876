"""A decoded picture, and the smaller views of it that features share."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.summary import SUMMARY_SIDE

WORKING_SHORT_SIDE = 224  # what the models need
WORKING_LONG_SIDE = 2048  # takes over for panoramas
SMALL_SIDE = 256
THINNEST_SIDE = 16  # what the widest texture operator needs


@dataclass(frozen=True)
class Picture:
    """`rgb` is upright, opaque sRGB at a working size; the other fields describe the original."""

    rgb: Pixels
    width: int
    height: int
    format: str
    taken: str = ""  # ISO 8601 in the camera's local time, or empty
    quantization: str = ""  # a JPEG's tables, which tell its encoder and quality
    is_lossless: bool = False
    has_more_frames: bool = False  # an animation, or a document of several pages
    large: Image.Image | None = None  # like `rgb` at the preview's size, if one was asked for

    @cached_property
    def small(self) -> Pixels:
        """RGB with a long side of 256, enlarged if need be, so that texture has one scale."""
        return resize(self.rgb, *self.fit(SMALL_SIDE, thinnest=THINNEST_SIDE))

    @cached_property
    def grey(self) -> Pixels:
        return self.small_in(cv2.COLOR_RGB2GRAY)

    @cached_property
    def hsv(self) -> Pixels:
        """Hue spans 0 to 255, like the other two."""
        return self.small_in(cv2.COLOR_RGB2HSV_FULL)

    @cached_property
    def cells(self) -> Floats:
        """The exact mean RGB of each cell of a 32x32 grid, whatever the picture's shape."""
        grid = (SUMMARY_SIDE, SUMMARY_SIDE)
        means = cv2.resize(self.rgb.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
        return np.asarray(means, np.float32)

    def small_in(self, conversion: int) -> Pixels:
        return np.asarray(cv2.cvtColor(self.small, conversion), np.uint8)

    def fit(self, long_side: int, thinnest: int = 1) -> tuple[int, int]:
        """The width and height that keep the original's shape."""
        return fit((self.width, self.height), long_side, thinnest)


def fit(size: tuple[int, int], long_side: int, thinnest: int = 1) -> tuple[int, int]:
    width, height = size
    scale = long_side / max(size)
    return max(round(width * scale), thinnest), max(round(height * scale), thinnest)


def reduction(size: tuple[int, int]) -> int:
    """The greatest whole factor that leaves the working size."""
    return max(min(size) // WORKING_SHORT_SIDE, max(size) // WORKING_LONG_SIDE, 1)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Averages whole blocks, then interpolates the rest: nearly an area resize, but far faster."""
    across, down = max(pixels.shape[1] // width, 1), max(pixels.shape[0] // height, 1)
    if across > 1 or down > 1:
        blocks = cv2.resize(pixels, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)
        pixels = np.asarray(blocks, np.uint8)
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
