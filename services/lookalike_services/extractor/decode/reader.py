"""Reads image bytes into a `Picture`, or says why it cannot."""

import warnings
from datetime import datetime
from io import BytesIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, check_limit
from lookalike_services.extractor.decode import containers
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.decode.srgb import to_eight_bits, to_srgb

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

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `decode` applies the project's own limit
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # about broken metadata


def decode(data: bytes) -> Picture:
    """The first frame, as a viewer shows it."""
    try:
        with _open(data) as image:
            return _read(image, data)
    except ServiceError:
        raise
    except MemoryError as error:
        raise _unreadable("the picture is too large for the server's memory") from error
    except Exception as error:  # decoders raise all kinds
        raise _unreadable(f"the file is damaged or cut off: {error}") from error


def _unreadable(cause: str) -> ServiceError:
    return ServiceError(Reason.UNREADABLE_IMAGE, cause)


def _open(data: bytes) -> Image.Image:
    """Reads the header only, and refuses what should not be decoded."""
    if data.startswith(containers.PNG_SIGNATURE):
        data = containers.essentials_of_png(data)
    try:
        image = Image.open(BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError as error:
        raise _unreadable(_why_unidentified(data)) from error
    if image.format == "HEIF":
        containers.check_heif_is_whole(data)
    if containers.is_raw(image, data):
        raise _unreadable("camera RAW files are not supported; export a JPEG")
    pixels = image.width * image.height
    check_limit(f"pixels in a picture of {image.width}x{image.height}", pixels, limits.IMAGE_PIXELS)
    return image


def _why_unidentified(data: bytes) -> str:
    if not data:
        return "the file is empty"
    for name in FORMATS:
        _, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]):
            return f"the file starts as {name}, but is damaged, cut off or of an unsupported kind"
    return f"not an image in a supported format ({', '.join(FORMATS)})"


def _read(image: Image.Image, data: bytes) -> Picture:
    width, height = image.size
    factor = _reduction(image)
    drafted = image.draft(None, (max(width // factor, 1), max(height // factor, 1)))
    image.load()
    orientation, taken = _exif(image)
    shown = _reduce(to_eight_bits(image), *(drafted[1][2:] if drafted else image.size))
    shown = to_srgb(shown, image.info.get("icc_profile"))
    if orientation in UPRIGHT:
        shown = shown.transpose(UPRIGHT[orientation])
    if orientation in SIDEWAYS:
        width, height = height, width
    return Picture(
        np.asarray(shown),
        width,
        height,
        str(image.format),
        taken,
        quantization=str(getattr(image, "quantization", "")),
        is_lossless=containers.is_lossless(image, data),
        has_more_frames=_has_more_frames(image),
    )


def _has_more_frames(image: Image.Image) -> bool:
    try:
        # The further pictures in a camera's MPO are previews and depth maps.
        return image.format != "MPO" and getattr(image, "is_animated", False)
    except Exception:  # something follows the first frame, though it is damaged
        return True


def _reduction(image: Image.Image) -> int:
    """The greatest whole factor that leaves the working size."""
    return max(min(image.size) // WORKING_SHORT_SIDE, max(image.size) // WORKING_LONG_SIDE, 1)


def _reduce(image: Image.Image, width: float, height: float) -> Image.Image:
    """Shrinks to the working size an image of which the picture fills `width` by `height`."""
    if (factor := _reduction(image)) > 1:
        image, width, height = image.reduce(factor), width / factor, height / factor
    if (width, height) == image.size:
        return image
    # The last row or column is only partly picture. Left so, copies would not line up.
    return image.resize(image.size, Image.Resampling.BICUBIC, box=(0, 0, width, height))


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
