"""Scales a frame to its preview's size."""

import math

import cv2
import numpy as np
from PIL import Image

# So that the colours of invisible pixels do not bleed into their neighbours.
PREMULTIPLIED = {"RGBA": "RGBa", "LA": "La"}
BLUR = 0.35  # in pixels of the result: enough against moiré, and it leaves print legible


def resample(image: Image.Image, extent: tuple[float, float], size: tuple[int, int]) -> Image.Image:
    """`extent` is how much of the image is picture.

    It first halves as JPEG's decoder does, so that a picture's preview is alike in every format.
    A blur and cubic interpolation do the rest, in a quarter of the time of Pillow's Lanczos.
    """
    if extent == size:
        return image
    mode = image.mode
    if mode == "LAB":  # its bytes are signed
        return image.resize(size, Image.Resampling.LANCZOS, box=(0, 0, *extent))
    if mode in PREMULTIPLIED:
        image = image.convert(PREMULTIPLIED[mode])
    across, down = extent[0] / size[0], extent[1] / size[1]
    if (factor := 2 ** int(math.log2(max(min(across, down), 1)))) > 1:
        image, across, down = image.reduce(factor), across / factor, down / factor
    sigmas = [BLUR * math.sqrt(max(ratio**2 - 1, 0)) for ratio in (across, down)]
    taps = [2 * math.ceil(1.6 * sigma) + 1 for sigma in sigmas]
    pixels = np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1)
    blurred = cv2.GaussianBlur(pixels, taps, sigmaX=sigmas[0], sigmaY=sigmas[1])
    scaled = cv2.resize(blurred, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_CUBIC)
    result = Image.frombytes(image.mode, size, scaled[: size[1], : size[0]].tobytes())
    return result.convert(mode) if mode in PREMULTIPLIED else result


def memory(original: tuple[int, int], size: tuple[int, int]) -> int:
    """Bytes for the copies of the halved image, and for those of the result."""
    return 16 * min(math.prod(original), 4 * math.prod(size)) + 16 * math.prod(size)
