"""Checks on a file's structure, where its decoder is too lenient or too strict."""

import struct
import zlib

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_PICTURE = (b"IHDR", b"PLTE", b"IDAT")
PNG_APPEARANCE = (b"tRNS", b"iCCP", b"eXIf", b"acTL")


def essentials_of_png(data: bytes) -> bytes:
    """The file with only the sound chunks that decide how it looks.

    Pillow gives up on any flaw in metadata, yet does not check the pixels' checksums.
    """
    view, start = memoryview(data), len(PNG_SIGNATURE)
    kept = [view[:start]]
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            break
        chunk = view[start : start + 12 + length]
        is_sound = zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        if kind in PNG_PICTURE and not is_sound:
            raise ValueError(f"its {kind.decode()} chunk fails its checksum")
        if is_sound and kind in PNG_PICTURE + PNG_APPEARANCE:
            kept.append(chunk)
        start += 12 + length
    return b"".join(kept)


def check_heif_is_whole(data: bytes) -> None:
    """libheif would leave the missing tiles of a cut-off photo blank."""
    start = 0
    while start + 16 <= len(data):
        length, kind, long_length = struct.unpack_from(">I4sQ", data, start)
        length = long_length if length == 1 else length
        if kind == b"mdat" and start + length > len(data):
            raise ValueError(f"its last {start + length - len(data):,} bytes are missing")
        if length < 8:  # the box runs to the end of the file
            return
        start += length


def is_lossless(image: Image.Image, data: bytes) -> bool:
    if image.format != "WEBP":
        return image.format in ("PNG", "GIF", "BMP", "TIFF", "PPM")
    start = 12
    while start + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, start)
        if kind == b"VP8L":
            return True
        start += 8 + length + length % 2
    return False


def is_raw(image: Image.Image, data: bytes) -> bool:
    """Most RAW files are TIFFs whose first page, the one that Pillow would read, is a preview."""
    if not isinstance(image, TiffImageFile):
        return False
    is_preview = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
    is_canon = data[8:11] == b"CR\x02"
    return bool(is_preview) or is_canon or ExifTags.Base.DNGVersion in image.tag_v2
