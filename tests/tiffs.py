"""Valid TIFFs of many layouts, each with the picture that it shows."""

import io
from itertools import product

import numpy as np
import tifffile
from PIL import Image

from tests.pictures import picture

RGB = np.asarray(Image.open(io.BytesIO(picture(1))).convert("RGB").resize((50, 37))) / 255
RGB[0, 0], RGB[0, 1] = 0, 1
GREY = RGB[..., 1:2]
ALPHA = np.broadcast_to(np.linspace(0.25, 1, 50)[:, None], GREY.shape)
MASK = 1 - ALPHA

# The photometric interpretation, the stored channels, and what they show.
COLOURS = {
    "grey": ("minisblack", GREY, GREY),
    "inverse": ("miniswhite", 1 - GREY, GREY),
    "rgb": ("rgb", RGB, RGB),
    "cmyk": ("separated", np.dstack([1 - RGB, 0 * GREY]), RGB),
}
EXTRAS = [(), ("unassalpha",), ("assocalpha",), ("unspecified",) * 2, ("unspecified", "unassalpha")]
TYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "f2", "f4", "f8"]
STORAGES = [
    {},
    {"byteorder": ">", "rowsperstrip": 5},
    {"tile": (16, 32), "bigtiff": True},
    {"compression": "lzw", "byteorder": ">", "bigtiff": True},
    {"compression": "zlib", "predictor": True, "byteorder": ">", "tile": (32, 16)},
    {"compression": "zstd", "rowsperstrip": 8},
    {"compression": "packbits"},
    {"compression": "lzma"},
]


def written(samples, planar=False, **options):
    if samples.shape[2] == 1:
        samples = samples[..., 0]
    else:
        options["planarconfig"] = "separate" if planar else "contig"
        samples = np.moveaxis(samples, -1, 0) if planar else samples
    tifffile.imwrite(file := io.BytesIO(), samples, metadata=None, **options)
    return file.getvalue()


def quantized(values, dtype, bits=None):
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    top = 2**bits - 1 if bits else np.iinfo(dtype).max
    return (values * np.nextafter(top, 0)).round().astype(dtype)


def tiff(colours, extras, dtype, planar, storage, bits=None):
    """The file, and what it shows in RGB from 0 to 255."""
    photometric, stored, shown = COLOURS[colours]
    if "assocalpha" in extras:
        stored = stored * ALPHA
    if {"assocalpha", "unassalpha"} & set(extras):
        shown = shown * ALPHA + 1 - ALPHA
    channels = np.dstack([stored, *(MASK if kind == "unspecified" else ALPHA for kind in extras)])
    options = {"photometric": photometric, "extrasamples": extras, "bitspersample": bits}
    file = written(quantized(channels, dtype, bits), planar, **options, **storage)
    return file, np.broadcast_to(255 * shown, RGB.shape)


def layouts():
    """Arguments for `tiff`."""
    for colours, extras, planar in product(COLOURS, EXTRAS, (False, True)):
        if planar and colours in ("grey", "inverse") and not extras:
            continue
        for dtype, storage in product(TYPES, STORAGES):
            if not (dtype == "u8" and "predictor" in storage):
                yield colours, extras, dtype, planar, storage
        for bits in (4, 6, 10, 12, 14):
            yield colours, extras, "u1" if bits < 8 else "u2", planar, {}, bits
    for colours, compression, planar in product(
        ("grey", "rgb"), ("jpeg2000", "jpegxl", "png", "lerc", "jpeg", "webp"), (False, True)
    ):
        if compression != "webp" or (colours == "rgb" and not planar):
            options = {"compressionargs": {"level": 100}} if compression == "jpeg" else {}
            yield colours, (), "u1", planar, {"compression": compression, **options}
