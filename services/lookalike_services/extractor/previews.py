"""The small stand-ins that are kept in place of the original."""

import zlib
from io import BytesIO

import numpy as np
from PIL import Image

from lookalike_services.core.fingerprints import HEADER
from lookalike_services.extractor.decode.picture import SMALL_SIDE, Picture, resize

THUMBNAIL_QUALITY = 65


def thumbnail(picture: Picture) -> bytes:
    """A JPEG with no metadata, never larger than the original."""
    size = picture.fit(min(SMALL_SIDE, max(picture.width, picture.height)))
    pixels = picture.small if size == picture.small.shape[1::-1] else resize(picture.rgb, *size)
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
    return file.getvalue()


def preview(picture: Picture, size: int) -> bytes:
    shown = Image.fromarray(picture.rgb)
    shown.thumbnail((size, size))
    shown.save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def summary(picture: Picture) -> bytes:
    """The 32x32 RGB pixels on which the learner measures colours."""
    return picture.cells.round().astype(np.uint8).tobytes()


def fingerprint(picture: Picture) -> bytes:
    """Only its header. The grids follow from the summary."""
    checksum = zlib.crc32(picture.rgb.data) | 1 if picture.is_lossless else 0
    header = picture.width, picture.height, checksum, zlib.crc32(picture.quantization.encode())
    return np.array((*header, picture.has_more_frames), HEADER).tobytes()
