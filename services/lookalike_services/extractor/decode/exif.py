"""What EXIF says of a picture. Broken metadata must not cost a good one, so nothing here fails."""

import re
from contextlib import suppress
from datetime import date, time

from PIL import ExifTags, Image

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

# The plain DateTime is left out: it tells when the file was last edited.
DATE_TAGS = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)
DATE = re.compile(
    r"\s*(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)(?!\d)"
    r"(?:[\sT:_]+(\d\d?)[-:.](\d\d?)(?:[:.](\d\d?)|-(\d\d)(?![\d:]))?\s*(?P<half>[AP]M)?)?",
    re.IGNORECASE,
)


def exif_of(image: Image.Image) -> Image.Exif:
    with suppress(Exception):
        return image.getexif()
    return Image.Exif()


def orientation(exif: Image.Exif) -> int:
    with suppress(Exception):
        return int(exif[ExifTags.Base.Orientation])
    return 1


def taken(exif: Image.Exif) -> str:
    """When the picture was taken, or else digitised, in ISO 8601. Empty if neither is known."""
    for tag in DATE_TAGS:
        with suppress(Exception):
            return _iso_date(exif.get_ifd(ExifTags.IFD.Exif)[tag])
        with suppress(Exception):
            return _iso_date(exif[tag])  # where TIFF/EP puts it
    return ""


def _iso_date(written: str | bytes) -> str:
    match = DATE.match(written.decode("latin-1") if isinstance(written, bytes) else written)
    if not match:
        raise ValueError(f"{written!r} is no date")
    year, month, day, *clock = (int(part) for part in match.groups()[:-1] if part)
    whole_day = date(year, month, day).isoformat()
    if match["half"]:
        clock[0] = clock[0] % 12 + 12 * (match["half"].upper() == "PM")
    with suppress(ValueError):  # the time is left out, or impossible
        hour, minute, second = (*clock, 0)[:3]
        return f"{whole_day}T{time(hour, minute, second)}"
    return whole_day
