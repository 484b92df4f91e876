import io
import shutil

import pytest
from PIL import Image

from tests.benchmarks.duplicates import COPIES, judge, write_with_copies
from tests.pictures import picture

SIZE = (480, 360)


@pytest.fixture
def folder(photos, tmp_path):
    original = picture(1, SIZE)
    files = {
        "b.png": original,
        "exact.png": original,
        "a-small.jpg": picture(1, (240, 180), "JPEG"),
        "lossy.jpg": picture(1, SIZE, "JPEG"),
        "single.png": picture(2, SIZE),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "soft-link.png").symlink_to("single.png")
    (tmp_path / "hard-link.png").hardlink_to(tmp_path / "single.png")
    photos.index(tmp_path)
    return tmp_path


def kinds(groups):
    return [[(member.id, member.kind) for member in group.members] for group in groups]


def test_copies_are_grouped_largest_first_and_links_are_not(photos, folder):
    assert kinds(photos.duplicates()) == [
        [
            ("b.png", "largest"),
            ("exact.png", "exact"),
            ("lossy.jpg", "reencoded"),
            ("a-small.jpg", "resized"),
        ]
    ]


def test_one_file_is_checked_and_is_no_copy_of_itself(photos, folder):
    assert photos.duplicates(picture(3, SIZE)) == []
    assert photos.duplicates(folder / "single.png") == []
    assert photos.duplicates(folder / "soft-link.png") == []
    [group] = photos.duplicates(folder / "b.png")
    assert group.ids == ["exact.png", "lossy.jpg", "a-small.jpg"]


def test_a_test_split_is_checked_against_a_collection(client, photos, folder):
    split = client.create_collection(f"{photos.name}-split", "classic")
    split.add("leaked", picture(2, (240, 180), "JPEG"))
    split.add("fresh", picture(3))
    [group] = split.duplicates(against=photos.name)
    assert [(m.collection, m.kind) for m in group.members] == [
        (photos.name, "largest"),
        (split.name, "resized"),
    ]


@pytest.mark.parametrize("format", ["GIF", "PNG", "TIFF", "WEBP"])
def test_files_that_share_only_their_first_frame_stay_apart(photos, format):
    first, *others = (Image.open(io.BytesIO(picture(seed))) for seed in range(3))
    for name, rest in {
        "still": [],
        "a": others[:1],
        "a again": others[:1],
        "b": others[1:],
    }.items():
        first.save(file := io.BytesIO(), format, save_all=True, append_images=rest)
        photos.add(name, file.getvalue())
    assert [group.ids for group in photos.duplicates()] == [["a", "a again"]]


def test_copies_of_real_photos_are_found_and_other_views_are_not(photos, data, tmp_path):
    views = sorted((data / "ukbench").rglob("*.jpg"))[:48]
    photos.index(write_with_copies(views, tmp_path))
    found, mixed = judge(photos.duplicates())
    assert min(found[kind] for kind in COPIES) >= 0.99 * len(views)
    assert mixed == 0

    [group] = photos.duplicates(shutil.copy(views[0], tmp_path / "new.jpg"))
    assert group.ids == [f"{kind}/{views[0].name}" for kind in ("original", "quality-40", "half")]
