"""Turns any of Pillow's pixel layouts into the opaque 8-bit sRGB that a viewer shows."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from lookalike_services.core.arrays import Pixels
from lookalike_services.extractor.decode import cicp

WHITE = (255, 255, 255)
GREY = (96, 96, 96)
HIGHLIGHTS = 16  # floats below this would be black on a scale that ends at 255
SRGB = ImageCms.createProfile("sRGB")


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode whose pixels can be averaged: L, LA, RGB, RGBA, CMYK or LAB."""
    if image.mode.startswith(("I", "F")):
        return _scale_deep_grey(image)
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK", "LAB": "LAB"}.get(image.mode, "RGB")
    return image if image.mode == mode else image.convert(mode)


def to_srgb(image: Image.Image, profile: bytes | cicp.Cicp | None) -> Image.Image:
    """Applies the colour profile to the result of `to_eight_bits`, and fills in transparency."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode.removesuffix("A"))
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    elif isinstance(profile, cicp.Cicp):
        image = cicp.to_srgb(image.convert("RGB"), profile)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, _backdrop(image, alpha)), alpha)
    return image


def scale_levels(values: NDArray[Any]) -> Pixels:
    """Brings to 8 bits samples whose type does not tell which value is white."""
    # A band of rows at a time, or the copies would take several times the picture's memory.
    bands = np.array_split(values, min(len(values), 64))
    extremes = [(band.min(), band.max()) for band in map(_finite, bands)]
    darkest, brightest = min(float(np.min(extremes)), 0), float(np.max(extremes))
    white = _white(values, brightest)
    scaled = np.empty(values.shape, np.uint8)
    for band, into in zip(bands, np.array_split(scaled, len(bands)), strict=True):
        levels = (_finite(band).astype(np.float32) - darkest) * (255 / (white - darkest))
        into[:] = levels.round().clip(0, 255)
    return scaled


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.nan_to_num(values, posinf=0, neginf=0))


def _white(values: NDArray[Any], brightest: float) -> float:
    if values.dtype.kind != "f":
        # Instruments store 12 bits or fewer in 16, which at full scale would all be black.
        bits = max(int(max(brightest, 0)).bit_length(), 8) if brightest < 2**12 else 16
        top = np.iinfo(values.dtype).max
        return top if brightest >= max(2**31, top / 2) else min(max(brightest, 2**bits - 1), top)
    if brightest <= 1:
        return 1
    # The scale ends at 255, or at 1 with highlights beyond it.
    some = _finite(values[:: len(values) // 256 + 1, :: values.shape[1] // 256 + 1])
    lit = some[some > 0].astype(np.float64)
    bright = float(np.quantile(lit, 0.99)) if lit.size else brightest
    return max(bright, 1) if bright < HIGHLIGHTS else max(brightest, 255)


def _scale_deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    grey = Image.fromarray(scale_levels(values))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is broken, meant for another mode, or just sRGB again."""
    try:
        transform = ImageCms.buildTransform(BytesIO(profile), SRGB, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        colours = np.mgrid[0:256:51, 0:256:51, 0:256:51].T.reshape(1, -1, 3)
        shown = np.asarray(transform.apply(Image.fromarray(colours.astype(np.uint8))))
        if np.abs(shown - colours).max() <= 1:
            return None
    return transform


def _backdrop(image: Image.Image, alpha: Image.Image) -> tuple[int, int, int]:
    """White, as on a page, unless most of what is drawn would vanish on it."""
    ink = np.asarray(alpha)
    pale = np.asarray(image.convert("L")) > 235
    return GREY if ink[pale].sum() > ink.sum() / 2 else WHITE
