"""Turns any of Pillow's pixel layouts into the opaque 8-bit sRGB that a viewer shows."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

WHITE = (255, 255, 255)
GREY = (96, 96, 96)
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


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Applies the colour profile to the result of `to_eight_bits`, and fills in transparency."""
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode.removesuffix("A"))
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, _backdrop(image, alpha)), alpha)
    return image


def _scale_deep_grey(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    if image.mode == "F":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    darkest, brightest = min(float(values.min()), 0), float(values.max())
    if image.mode == "F":
        white = 1 if brightest <= 1 else max(brightest, 255)
    elif brightest < 2**12:
        # Instruments store 12 bits or fewer in 16, which at full scale would all be black.
        white = 2 ** max(int(brightest).bit_length(), 8) - 1
    else:
        white = max(brightest, 2**16 - 1)
    levels = values.astype(np.float32)
    levels -= darkest
    levels *= 255 / (white - darkest)
    grey = Image.fromarray(levels.round(out=levels).astype(np.uint8))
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
