"""The small stand-ins that are kept in place of the original."""

import zlib
from io import BytesIO

import numpy as np
from PIL import Image

from lookalike_services.core.fingerprints import HEADER
from lookalike_services.core.limits import MIB
from lookalike_services.extractor.decode.picture import SMALL_SIDE, Picture, resize

THUMBNAIL_QUALITY = 65
PREVIEW_BYTES = 5 * MIB // 2
PREVIEW_QUALITIES = (85, 70, 50, 25)  # only noise at the largest size needs the later ones


def thumbnail(picture: Picture) -> bytes:
    """A JPEG with no metadata, never larger than the original."""
    size = picture.fit(min(SMALL_SIDE, max(picture.width, picture.height)))
    pixels = picture.small if size == picture.small.shape[1::-1] else resize(picture.rgb, *size)
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
    return file.getvalue()


def preview(picture: Picture, size: int) -> bytes:
    """Like the thumbnail, but fit to look at closely. The picture is decoded for that size."""
    assert picture.large
    fitted = picture.fit(min(size, max(picture.width, picture.height)))
    shown = picture.large.resize(fitted, Image.Resampling.LANCZOS)
    shown.info.clear()  # or Pillow would pass on the original's comment
    for quality in PREVIEW_QUALITIES:
        shown.save(file := BytesIO(), "JPEG", quality=quality)
        if file.tell() < PREVIEW_BYTES:
            break
    return file.getvalue()


def summary(picture: Picture) -> bytes:
    """The 32x32 RGB pixels on which the learner measures colours."""
    return picture.cells.round().astype(np.uint8).tobytes()


def fingerprint(picture: Picture) -> bytes:
    """Only its header. The grids follow from the summary."""
    checksum = zlib.crc32(picture.rgb.data) | 1 if picture.is_lossless else 0
    header = picture.width, picture.height, checksum, zlib.crc32(picture.quantization.encode())
    return np.array((*header, picture.has_more_frames), HEADER).tobytes()
