import io
import random
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from lookalike_services.core.errors import ServiceError
from lookalike_services.extractor.decode.reader import decode
from tests.tiffs import GREY, RGB, layouts, quantized, tiff, written


def difference(file, shown):
    return np.abs(decode(file).rgb - shown).mean()


def test_a_tiff_of_any_layout_shows_its_picture():
    for layout in random.Random(0).sample(list(layouts()), 600):
        tolerance = 8 if layout[-1] == 4 else 3  # 4 bits hold only every 17th level
        assert difference(*tiff(*layout)) < tolerance, layout


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("extras", [(), ("unassalpha",)])
def test_planes_give_the_very_pixels_that_interleaved_samples_do(dtype, extras):
    one, other = (decode(tiff("rgb", extras, dtype, planar, {})[0]) for planar in (False, True))
    assert (one.rgb == other.rgb).all()


@pytest.mark.parametrize(
    ("name", "twin"), [("planar.tif", "colour.png"), ("white_is_zero.tif", "grey.png")]
)
def test_the_known_cases(data, name, twin):
    folder = data.parent / "cases/tiff-16-wrong-picture"
    shown = decode((folder / twin).read_bytes()).rgb.astype(int)
    assert difference((folder / name).read_bytes(), shown) < 1


def test_a_palette_of_16_bits():
    colours = np.tile(np.arange(2**16, dtype="u2")[::-1], (3, 1))
    file = written(quantized(1 - GREY, "u2"), photometric="palette", colormap=colours)
    assert difference(file, 255 * GREY) < 1


@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
def test_lab_of_16_bits(photometric):
    lab = np.broadcast_to(np.array([0.5429 * 255, 80.8, 69.9]) * 256, (8, 8, 3))  # sRGB's red
    lab = lab + np.array([0, 2**15, 2**15]) if photometric == "icclab" else lab
    assert difference(written(lab.astype("u2"), photometric=photometric), (255, 0, 0)) < 8


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["planar", "subsampled"])
def test_orientation(kind, orientation):
    tag = [(274, "H", 1, orientation)]
    pixels = quantized(GREY[:36, :48].repeat(3, axis=2), "u1")
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(written(pixels, extratags=tag))))
    if kind == "planar":
        file = written(pixels, True, photometric="rgb", extratags=tag)
    else:  # each block of 2x2 is stored as four values of Y, then Cb and Cr
        blocks = pixels[..., 0].reshape(18, 2, 24, 2).swapaxes(1, 2).reshape(-1, 4)
        stored = np.pad(blocks, ((0, 0), (0, 2)), constant_values=128)
        stream = io.BytesIO(
            written(np.resize(stored, pixels.shape), photometric="ycbcr", extratags=tag)
        )
        tifffile.TiffFile(stream).pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
        file = stream.getvalue()
    read = decode(file)
    assert (read.width, read.height) == shown.size
    assert difference(file, np.asarray(shown).astype(int)) < 1


def test_highlights_do_not_blacken_a_picture_of_floats():
    light = RGB.astype("f4")
    light[5, 5], light[6, 6], light[7, 7] = 1.5, 400, np.nan
    assert difference(written(light, photometric="rgb"), 255 * RGB) < 1


def test_a_leading_thumbnail_is_passed_over():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(np.zeros((8, 8, 3), "u1"), subfiletype=1)
        writer.write(quantized(RGB, "u1"))
    assert difference(file.getvalue(), 255 * RGB) < 1


@pytest.mark.parametrize("storage", [{}, {"compression": "lzw", "tile": (16, 16)}])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.99])
def test_a_cut_off_tiff_is_refused(storage, kept):
    file, _ = tiff("rgb", (), "f4", True, storage)
    with pytest.raises(ServiceError, match="cut off"):
        decode(file[: int(len(file) * kept)])


def test_an_unknown_compression_is_named():
    file, _ = tiff("rgb", (), "u1", False, {})
    file = file.replace(*(struct.pack("<2HIH", 259, 3, 1, code) for code in (1, 34661)))
    with pytest.raises(ServiceError, match="compression JBIG"):
        decode(file)
