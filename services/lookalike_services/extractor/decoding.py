"""Reads image bytes into a `Picture`, or says why it cannot."""

from datetime import datetime
from io import BytesIO
from typing import Literal

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from lookalike_services.extractor.picture import Picture
from lookalike_services.extractor.rendering import to_eight_bits, to_srgb

MAX_IMAGE_PIXELS = 260_000_000
# Pillow's other readers are little used and less tested, and one of them runs Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF", "PPM")
WORKING_SHORT_SIDE = 224  # what the models need
WORKING_LONG_SIDE = 2048  # takes over for panoramas

UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)

Reason = Literal["UNSUPPORTED_FORMAT", "CORRUPT_IMAGE", "IMAGE_TOO_LARGE"]

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `decode` applies the project's own limit


class UnreadableImage(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


def decode(data: bytes) -> Picture:
    """The first frame, as a viewer shows it."""
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:
            return _read(image)
    except UnreadableImage:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImage("UNSUPPORTED_FORMAT", "not an image in a supported format") from error
    except Exception as error:  # decoders raise all kinds
        raise UnreadableImage("CORRUPT_IMAGE", f"damaged or cut off: {error}") from error


def _read(image: Image.Image) -> Picture:
    width, height = image.size
    if width * height > MAX_IMAGE_PIXELS:
        raise UnreadableImage("IMAGE_TOO_LARGE", "too large")
    image.draft(None, (width // _reduction(image) or 1, height // _reduction(image) or 1))
    image.load()
    orientation, taken = _exif(image)
    shown = to_eight_bits(image)
    if (factor := _reduction(shown)) > 1:
        shown = shown.reduce(factor)
    shown = to_srgb(shown, image.info.get("icc_profile"))
    if orientation in UPRIGHT:
        shown = shown.transpose(UPRIGHT[orientation])
    if orientation in SIDEWAYS:
        width, height = height, width
    return Picture(np.asarray(shown), width, height, str(image.format), taken)


def _reduction(image: Image.Image) -> int:
    """The greatest whole factor that leaves the working size."""
    return max(min(image.size) // WORKING_SHORT_SIDE, max(image.size) // WORKING_LONG_SIDE, 1)


def _exif(image: Image.Image) -> tuple[int, str]:
    """The orientation and the date taken, as far as they can be read."""
    orientation, taken = 1, ""
    try:
        exif = image.getexif()
        orientation = int(exif.get(ExifTags.Base.Orientation, 1))
        written = exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        taken = datetime.strptime(written[:19], "%Y:%m:%d %H:%M:%S").isoformat()
    except Exception:  # broken metadata must not cost a good picture
        pass
    return orientation, taken
