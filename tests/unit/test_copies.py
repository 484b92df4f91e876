import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from lookalike_services.core.fingerprints import FIELDS, FINGERPRINT, fingerprints_of
from lookalike_services.extractor.decode.reader import decode
from lookalike_services.extractor.previews import fingerprint, summary
from lookalike_services.orchestrator.duplicates.fingerprints import are_copies, group_copies
from tests.pictures import picture


def saved(image, format="JPEG", **options):
    image.save(file := io.BytesIO(), format, **options)
    decoded = decode(file.getvalue())
    return fingerprints_of(
        [dict(zip(FIELDS, (fingerprint(decoded), summary(decoded)), strict=True))]
    )[0]


def halved(image):
    return image.resize((image.width // 2, image.height // 2))


def scene(seed, size=(481, 359)):
    return Image.open(io.BytesIO(picture(seed, size, "BMP")))


def page(*lines):
    image = Image.new("RGB", (800, 1000), "white")
    ImageDraw.Draw(image).text((60, 80), "\n".join(lines), "black", ImageFont.load_default(20))
    return image


def groups(*fingerprints):
    return sorted(sorted(rows.tolist()) for rows in group_copies(np.stack(fingerprints)))


def as_rows(records):
    return records.view(np.uint8).reshape(len(records), -1)


@pytest.mark.parametrize("image", [scene(1), scene(2, (2003, 1501)), page("Dear Sir", "or Madam")])
def test_resized_and_reencoded_copies_are_one_group_with_the_smallest_last(image):
    fingerprints = [
        saved(halved(image)),
        saved(image, "BMP"),
        saved(image, "TIFF"),
        saved(image, quality=40),
        saved(image, "WEBP", method=0),
    ]
    (rows,) = group_copies(np.stack(fingerprints))
    assert rows.tolist() == [1, 2, 3, 4, 0]


def test_views_of_one_object_stay_apart_and_their_copies_join_them(data):
    images = [Image.open(file) for file in sorted(data.glob("ukbench/*/*"))[:40]]
    fingerprints = [
        each
        for image in images
        for each in (saved(image, "BMP"), saved(halved(image)), saved(image, quality=40))
    ]
    assert groups(*fingerprints) == np.arange(120).reshape(40, 3).tolist()


def test_variants_are_no_copies():
    image = scene(3)
    pixels = np.asarray(image)
    variants = [
        image.convert("L"),
        Image.fromarray(pixels[..., ::-1]),
        Image.fromarray((pixels * [1, 1, 0.9]).astype(np.uint8)),
        Image.fromarray((pixels * 0.95).astype(np.uint8)),
        image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        image.resize((481, 300)),
        image.crop((8, 6, 481, 359)),
    ]
    others = np.stack([saved(image), *map(saved, variants)])
    assert are_copies(saved(image, "BMP"), others).tolist() == [True] + [False] * len(variants)


def test_a_small_product_in_colours_of_equal_brightness_stays_apart():
    def product(colour):
        image = Image.new("RGB", (600, 600), "white")
        ImageDraw.Draw(image).ellipse((280, 280, 330, 330), colour)
        return saved(image)

    assert groups(product((160, 80, 80)), product((80, 121, 80)), product((90, 100, 160))) == []


def test_flat_colours_stay_apart():
    colours = [(0, 0, 0), (2, 2, 2), (255, 255, 255), (253, 253, 253), (200, 0, 0), (200, 0, 6)]
    assert groups(*(saved(Image.new("RGB", (64, 64), colour)) for colour in colours)) == []


@pytest.mark.parametrize(
    ("format", "totals"), [("PNG", ["110", "140", "170", "170."]), ("JPEG", ["110", "475", "832"])]
)
def test_invoices_that_differ_only_in_their_total_stay_apart(format, totals):
    pages = [page("Invoice", "Payable in 30 days", f"Total: {total}") for total in totals]
    assert groups(*(saved(each, format) for each in pages)) == []


@pytest.mark.parametrize("format", ["GIF", "WEBP"])
def test_one_digit_keeps_lossless_pages_apart(format):
    pages = [page("Invoice", f"Total {total}") for total in (108, 109, 109)]
    assert groups(*(saved(each, format, lossless=True) for each in pages)) == [[1, 2]]


def test_a_muted_photo_is_no_copy_of_its_black_and_white_version():
    muted = ImageEnhance.Color(scene(1)).enhance(0.06)
    assert groups(saved(muted), saved(muted, quality=40), saved(muted.convert("L"))) == [[0, 1]]


def test_pages_with_other_words_stay_apart_at_other_sizes():
    first, second = page("Pay the rent by Monday"), page("Feed the cat on Sunday")
    fingerprints = [saved(each) for each in (first, halved(first), second, halved(second))]
    assert groups(*fingerprints) == [[0, 1], [2, 3]]


def test_a_slow_fade_is_not_chained_into_one_group():
    fade = np.stack([saved(Image.blend(scene(4), scene(5), step / 200)) for step in range(40)])
    found = group_copies(fade)
    assert len(found) > 1
    assert all(are_copies(fade[row], fade[rows]).all() for rows in found for row in rows)


def test_copies_are_found_among_thousands_of_blanks_and_of_similar_pictures():
    random = np.random.default_rng(0)
    records = np.zeros(7_000, FINGERPRINT)
    records["width"] = records["height"] = 1_000
    records["luma"][:4_000] = random.integers(100, 140, (4_000, 1024))
    records["luma"][4_000:5_000] = records["luma"][:1_000] + random.integers(0, 2, (1_000, 1024))
    pairs = [[row, row + 4_000] for row in range(1_000)]
    assert groups(*as_rows(records)) == [*pairs, list(range(5_000, 7_000))]


def test_nothing_to_compare():
    one = saved(scene(6))
    none = np.empty((0, len(one)), np.uint8)
    assert group_copies(none) == group_copies(one[None]) == []
    assert are_copies(one, none).tolist() == []
