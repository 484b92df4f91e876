"""The small stand-ins that are kept in place of the original."""

import zlib
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from lookalike_services.core.fingerprints import CHROMA_SIDE, FINGERPRINT
from lookalike_services.extractor.decode.picture import SMALL_SIDE, Picture, resize

THUMBNAIL_QUALITY = 65


def thumbnail(picture: Picture) -> bytes:
    """A JPEG with no metadata, never larger than the original."""
    size = picture.fit(min(SMALL_SIDE, max(picture.width, picture.height)))
    pixels = picture.small if size == picture.small.shape[1::-1] else resize(picture.rgb, *size)
    file = BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
    return file.getvalue()


def summary(picture: Picture) -> bytes:
    """The 32x32 RGB pixels on which the learner measures colours."""
    return picture.cells.round().astype(np.uint8).tobytes()


def fingerprint(picture: Picture) -> bytes:
    """What tells a copy from a similar picture."""
    ycrcb = cv2.cvtColor(picture.cells / 255, cv2.COLOR_RGB2YCrCb) * np.float32(255)
    chroma = cv2.resize(ycrcb[..., 1:], (CHROMA_SIDE, CHROMA_SIDE), interpolation=cv2.INTER_AREA)
    checksum = zlib.crc32(picture.rgb.data) | 1 if picture.is_lossless else 0
    header = picture.width, picture.height, checksum, zlib.crc32(picture.quantization.encode())
    # Grey lies at 127.5 here, where the least noise would tip it from one level to the next.
    levels = ycrcb[..., 0].round().ravel(), np.floor(chroma + 1).clip(0, 255).ravel()
    return np.array((*header, picture.has_more_frames, *levels), FINGERPRINT).tobytes()
