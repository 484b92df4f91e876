"""One module for each kind of file. Its `header(data)` returns a `Header`."""

import re
from importlib import import_module

from lookalike_services.extractor.decode.source import Header, unreadable

# Each format's module and how its files start. The first match counts, and only then is the
# module loaded.
FORMATS = {
    "JPEG": ("jpeg", rb"\xff\xd8\xff"),
    "PNG": ("png", rb"\x89PNG\r\n\x1a\n"),
    "WEBP": ("webp", rb"RIFF....WEBP"),
    "GIF": ("bitmaps", rb"GIF8[79]a"),
    "BMP": ("bitmaps", rb"BM"),
    "TIFF": ("tiff", rb"(II|MM)([*+]\0|\0[*+])"),
    "AVIF": ("heif", rb"....ftypavi[fs]"),
    "HEIF": ("heif", rb"....ftyp(he[iv][cxms]|m[is]f1)"),
    "PPM": ("bitmaps", rb"P[0-6fy]"),
}


def header(data: bytes, preview_size: int = 0) -> Header:
    if not data:
        raise unreadable("the file is empty")
    for module, signature in FORMATS.values():
        if re.match(signature, data, re.DOTALL):
            sizing = [preview_size] if module == "jpeg" else []  # the others decode every pixel
            found: Header = import_module(f"{__package__}.{module}").header(data, *sizing)
            return found
    raise unreadable(f"not an image in a supported format ({', '.join(FORMATS)})")
