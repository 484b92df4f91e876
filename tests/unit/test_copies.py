"""Proposing pairs by fingerprint, and confirming them on previews."""

import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from lookalike_services.core.fingerprints import FIELDS, FINGERPRINT, Detail, fingerprints_of
from lookalike_services.extractor import previews
from lookalike_services.extractor.decode.reader import decode
from lookalike_services.extractor.detail import detail
from lookalike_services.orchestrator.duplicates.comparison import View, difference, shows_print
from lookalike_services.orchestrator.duplicates.crowds import NEIGHBOURS, earlier_neighbours
from lookalike_services.orchestrator.duplicates.fingerprints import are_alike, sets_of_alike
from tests.copies import edits, invoice, opened, saved, scaled, shot
from tests.pictures import picture


def fingerprint(data):
    decoded = decode(data)
    parts = previews.fingerprint(decoded), previews.summary(decoded)
    return fingerprints_of([dict(zip(FIELDS, parts, strict=True))])[0]


def view(data):
    decoded = decode(data, preview_size=1024)
    encoder, measured = zlib.crc32(decoded.quantization.encode()), detail(data, decoded)
    preview = previews.preview(decoded, 1024)
    return View(decoded.width, decoded.height, encoder, Detail.unpack(measured), preview)


def are_copies(one, other):
    if not are_alike(fingerprint(one), fingerprint(other)[None])[0]:
        return False
    a, b = view(one), view(other)
    return not difference(a, b) and shows_print(a, b)


def scene(seed, size=(481, 359)):
    return opened(picture(seed, size, "BMP"))


@pytest.mark.parametrize("image", [scene(1), scene(2, (2003, 1501)), invoice(7, (800, 1000), 32)])
def test_resized_and_reencoded_copies_are_confirmed(image):
    original = saved(image, "BMP")
    copies = saved(scaled(image, 0.5)), saved(image, quality=40), saved(image, "WEBP", method=0)
    assert [are_copies(original, copy) for copy in copies] == [True] * 3


def test_variants_are_no_copies():
    image = scene(3)
    variants = edits(image) | {
        "grey": image.convert("L"),
        "mirrored": image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        "squeezed": image.resize((481, 300)),
        "cropped": image.crop((8, 6, 481, 359)),
    }
    del variants["blurred patch"]  # the scene has no detail to lose
    original = saved(image, "BMP")
    assert [name for name, each in variants.items() if are_copies(original, saved(each))] == []


def test_shots_of_a_still_scene_differ_by_their_grain():
    first, second = (saved(shot(scene(4), seed), quality=90) for seed in (1, 2))
    assert not are_copies(first, second)
    assert are_copies(first, saved(opened(first), quality=90))


def test_a_small_product_in_colours_of_equal_brightness_stays_apart():
    def product(colour):
        image = Image.new("RGB", (600, 600), "white")
        ImageDraw.Draw(image).ellipse((280, 280, 330, 330), colour)
        return saved(image)

    assert not are_copies(product((160, 80, 80)), product((80, 121, 80)))


@pytest.mark.parametrize(
    "colours", [("#000", "#020202"), ("#fff", "#fdfdfd"), ("#c80000", "#c80006")]
)
def test_flat_colours_stay_apart(colours):
    assert not are_copies(*(saved(Image.new("RGB", (64, 64), each)) for each in colours))


def test_a_muted_photo_is_no_copy_of_its_black_and_white_version():
    muted = ImageEnhance.Color(scene(1)).enhance(0.06)
    assert are_copies(saved(muted), saved(muted, quality=40))
    assert not are_copies(saved(muted), saved(muted.convert("L")))


@pytest.mark.parametrize(
    ("size", "points", "quality"),
    [((600, 400), 11, 60), ((1240, 1754), 20, 40), ((2480, 3508), 12, 75), ((3500, 4950), 14, 85)],
)
def test_a_page_is_its_own_jpeg_and_not_that_of_one_with_another_digit(size, points, quality):
    page, other = (invoice(total, size, points) for total in ("164.00", "194.00"))
    lossless, lossy = saved(page, "BMP"), saved(page, quality=quality)
    assert are_copies(lossless, lossy)
    assert not are_copies(lossless, saved(other, quality=quality))
    assert not are_copies(lossy, saved(other, quality=quality))
    assert not are_copies(lossy, saved(scaled(other, 0.5)))


def test_print_too_small_for_the_preview_confirms_no_resized_copy():
    page = invoice(108, (2480, 3508), 12)
    large, small = view(saved(page)), view(saved(scaled(page, 0.5)))
    assert not difference(large, small)
    assert not shows_print(large, small)


def test_small_print_under_heavy_compression_is_not_confirmed():
    page = invoice(108, (2480, 3508), 10)
    assert not shows_print(view(saved(page, "BMP")), view(saved(page, quality=40)))


def test_views_of_one_object_are_not_proposed_and_their_copies_are(data):
    images = [opened(Path(file).read_bytes()) for file in sorted(data.glob("ukbench/*/*"))[:40]]
    files = [
        each
        for image in images
        for each in (saved(image, "BMP"), saved(scaled(image, 0.5)), saved(image, quality=40))
    ]
    found = sets_of_alike(np.stack([fingerprint(each) for each in files]))
    assert sorted(rows.tolist() for rows in found) == np.arange(120).reshape(40, 3).tolist()


def test_copies_are_proposed_among_thousands_of_blanks_and_of_similar_pictures():
    random = np.random.default_rng(0)
    records = np.zeros(7_000, FINGERPRINT)
    records["width"] = records["height"] = 1_000
    records["luma"][:4_000] = random.integers(100, 140, (4_000, 1024))
    records["luma"][4_000:5_000] = records["luma"][:1_000] + random.integers(0, 2, (1_000, 1024))
    pairs = [[row, row + 4_000] for row in range(1_000)]
    found = sets_of_alike(records.view(np.uint8).reshape(len(records), -1))
    assert sorted(rows.tolist() for rows in found) == [*pairs, list(range(5_000, 7_000))]


def test_in_a_crowd_each_picture_meets_only_a_few_and_its_copy_among_them():
    random = np.random.default_rng(0)
    pages = np.full((1_000, 2_000), 200)
    pages[:, :24] = 20 * random.integers(0, 10, (1_000, 24))
    cells = np.vstack([pages, pages + random.integers(0, 3, pages.shape)]).astype(np.uint8)
    neighbours = earlier_neighbours(cells.__getitem__, len(cells))
    assert max(map(len, neighbours)) == NEIGHBOURS
    assert sum(row in neighbours[row + 1_000] for row in range(1_000)) >= 990


def test_nothing_to_compare():
    one = fingerprint(picture(6))
    none = np.empty((0, len(one)), np.uint8)
    assert sets_of_alike(none) == sets_of_alike(one[None]) == []
    assert are_alike(one, none).tolist() == []
