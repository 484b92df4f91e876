"""Reads image bytes into a `Picture`, or says why it cannot."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from lookalike_services.core import limits
from lookalike_services.core.errors import ServiceError, check_limit
from lookalike_services.extractor.decode import formats
from lookalike_services.extractor.decode.exif import SIDEWAYS, UPRIGHT
from lookalike_services.extractor.decode.picture import Picture, reduction
from lookalike_services.extractor.decode.source import Header, unreadable
from lookalike_services.extractor.decode.srgb import to_eight_bits, to_srgb

# Less is rounding, and more is a broken header: no device has such pixels.
LEAST_STRETCH, MOST_STRETCH = 1.01, 4


def decode(data: bytes, reserve: Callable[[int], None] = lambda _: None) -> Picture:
    """The first frame, as a viewer shows it.

    `reserve` is told how many bytes decoding will take, and may wait for them or refuse.
    """
    try:
        header = formats.header(data)
        width, height = header.size
        check_limit(f"pixels in a picture of {width}x{height}", width * height, limits.IMAGE_PIXELS)
        reserve(len(data) + header.memory)
        return _read(header)
    except ServiceError:
        raise
    except MemoryError as error:
        raise unreadable("the picture is too large for the server's memory") from error
    except Exception as error:  # decoders raise all kinds
        raise unreadable(f"the file is damaged or cut off: {error}") from error


def _read(header: Header) -> Picture:
    frame = header.read()
    shown = _reduce(to_eight_bits(frame.image), *(frame.extent or frame.image.size))
    shown = to_srgb(shown, frame.colours)
    width, height = _with_square_pixels(header.size, frame.pixel_aspect)
    if (width, height) != header.size:
        size = _with_square_pixels(shown.size, frame.pixel_aspect)
        shown = shown.resize(size, Image.Resampling.BICUBIC)
    if frame.orientation in UPRIGHT:
        shown = shown.transpose(UPRIGHT[frame.orientation])
    if frame.orientation in SIDEWAYS:
        width, height = height, width
    return Picture(
        np.asarray(shown),
        width,
        height,
        header.format,
        frame.taken,
        quantization=frame.quantization,
        is_lossless=frame.is_lossless,
        has_more_frames=frame.has_more_frames,
    )


def _reduce(image: Image.Image, width: float, height: float) -> Image.Image:
    """Shrinks to the working size an image of which the picture fills `width` by `height`."""
    if (factor := reduction(image.size)) > 1:
        image, width, height = image.reduce(factor), width / factor, height / factor
    if (width, height) == image.size:
        return image
    # The last row or column is only partly picture. Left so, copies would not line up.
    return image.resize(image.size, Image.Resampling.BICUBIC, box=(0, 0, width, height))


def _with_square_pixels(size: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
    """Stretches the side that has too few pixels for its length."""
    width, height = size
    if LEAST_STRETCH < pixel_aspect <= MOST_STRETCH:
        return round(width * pixel_aspect), height
    if 1 / MOST_STRETCH <= pixel_aspect < 1 / LEAST_STRETCH:
        return width, round(height / pixel_aspect)
    return size
