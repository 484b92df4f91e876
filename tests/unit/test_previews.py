"""The preview that is kept in place of the original."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from lookalike_services.core.errors import ServiceError
from lookalike_services.extractor import previews
from lookalike_services.extractor.decode.reader import decode


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def preview_of(file, size=1024):
    return previews.preview(decode(file, preview_size=size), size)


def shown(file, size=1024):
    return Image.open(io.BytesIO(preview_of(file, size)))


def difference(one, other):
    return np.abs(np.asarray(one, np.int16) - np.asarray(other))


def blotches(width, height):
    colours = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.BICUBIC)


def invoice(total):
    page = Image.new("L", (1654, 2339), 255)  # A4 at 200 dpi
    draw = ImageDraw.Draw(page)
    for line in range(20):
        draw.text((150, 150 + 60 * line), f"Item {line}, 3 boxes at 41.70", 0, font_size=28)
    draw.text((150, 1500), f"Total {total}", 0, font_size=28)  # 10 points
    return page


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("original", "size", "expected"),
    [
        ((2051, 1001), 1024, (1024, 500)),
        ((1001, 2051), 256, (125, 256)),
        ((640, 480), 2048, (640, 480)),
        ((9000, 2), 1024, (1024, 1)),
        ((1, 1), 1024, (1, 1)),
    ],
)
def test_the_long_side_is_the_size_or_the_originals(format, original, size, expected):
    assert shown(saved(Image.new("L", original), format), size).size == expected


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_it_is_upright_and_has_no_metadata(format):
    scene, exif = blotches(601, 403), Image.Exif()
    exif.update({274: 6, 315: "private"})
    lying = scene.transpose(Image.Transpose.ROTATE_90)
    file = saved(lying, format, exif=exif, comment="private", xmp=b"private", quality=95)
    preview = shown(file, 512)
    assert difference(preview, scene.resize(preview.size)).mean() < 6
    assert [marker for marker, _ in preview.applist] == ["APP0"]
    assert b"private" not in preview_of(file, 512)


def test_its_pixels_are_square():
    assert shown(saved(blotches(800, 400), "JPEG", dpi=(200, 100)), 512).size == (512, 512)


def test_it_shows_what_the_working_picture_shows_in_every_format(data):
    compared = 0
    for file in sorted(filter(Path.is_file, data.glob("formats/**/*")))[::3]:
        try:
            plain = decode(file.read_bytes())
        except ServiceError:
            continue
        picture = decode(file.read_bytes(), preview_size=512)
        if picture.quantization:
            assert difference(picture.cells, plain.cells).mean() < 1.5, file
        else:
            assert np.array_equal(picture.rgb, plain.rgb), file
        cells = picture.large.resize((32, 32), Image.Resampling.BOX)
        expected = Image.fromarray(plain.rgb).resize((32, 32), Image.Resampling.BOX)
        assert difference(cells, expected).mean() < 5, file
        compared += 1
    assert compared > 10


def test_a_large_jpegs_working_picture_hardly_depends_on_the_preview():
    file = saved(blotches(2403, 1805), "JPEG")
    assert difference(decode(file, preview_size=1024).rgb, decode(file).rgb).mean() < 2


def test_noise_stays_within_the_limit():
    noise = np.random.default_rng(0).integers(0, 2, (2048, 2048, 3), np.uint8) * 255
    assert len(preview_of(saved(Image.fromarray(noise), "BMP"), 2048)) < 2.5 * 2**20


def test_a_changed_digit_stands_out_from_a_change_of_format():
    def worst(one, other):
        blur = ImageFilter.BoxBlur(1)
        return difference(shown(one).filter(blur), shown(other).filter(blur)).max()

    page = invoice("2,508.00")
    png, other = saved(page, "PNG"), saved(invoice("2,503.00"), "PNG")
    assert worst(png, other) > 3 * worst(png, saved(page, "JPEG", quality=75))


def test_only_a_preview_reserves_memory_for_one():
    file, asked = saved(blotches(2400, 1800), "JPEG"), []
    assert decode(file, asked.append).large is None
    decode(file, asked.append, 2048)
    assert asked[0] < 2**20 and asked[1] > 4 * (2400 * 1800 + 2048 * 1536)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "LAB"])
@pytest.mark.parametrize("original", [(300, 201), (515, 517), (1031, 700)])
def test_it_lines_up_with_a_lanczos_resize(mode, original):
    file = saved(blotches(*original).convert(mode), "TIFF")
    large = decode(file, preview_size=256).large
    whole = decode(file, preview_size=2048).large
    assert difference(large, whole.resize(large.size, Image.Resampling.LANCZOS)).mean() < 1.5
