import io
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance

from lookalike import LookalikeError
from lookalike.v1.search_pb2 import FindDuplicatesRequest, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from tests.benchmarks.duplicates import COPIES, judge, write_with_copies
from tests.copies import invoice, opened, saved, scaled, shot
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


def write(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def textured(seed):
    """With detail down to its single pixels, as a photo has."""
    return shot(opened(picture(seed, SIZE)), seed, noise=12)


def test_a_crowd_of_invoices_pairs_each_with_its_own_jpeg_alone(photos):
    for total in range(130, 140):
        page = invoice(total, (620, 877), 14)
        photos.add(f"{total}.png", saved(page, "PNG"))
        photos.add(f"{total}.jpg", saved(page, quality=90))
    found = sorted(group.ids for group in photos.duplicates())
    assert found == [[f"{total}.png", f"{total}.jpg"] for total in range(130, 140)]


def test_other_capture_times_make_other_shots(photos):
    for name, second in {"a": 0, "b": 9}.items():
        photos.add(name, saved(textured(1), taken=f"2020:01:01 12:00:0{second}"))
    assert photos.duplicates(edited=True) == []


def test_an_edit_is_listed_only_on_request_and_is_never_removable(photos, tmp_path):
    photo = textured(1)
    vivid = saved(ImageEnhance.Color(photo).enhance(1.3), quality=95)
    photos.index(write(tmp_path, {"a.jpg": saved(photo), "a-edited.jpg": vivid}))
    assert photos.duplicates() == []
    found = photos.duplicates(edited=True)
    assert kinds(found) == [[("a.jpg", "largest"), ("a-edited.jpg", "edited")]]
    assert found.removable == []
    assert kinds(photos.duplicates(tmp_path / "a.jpg", edited=True)) == [
        [("a-edited.jpg", "edited")]
    ]


def test_without_previews_only_equal_bytes_group_and_old_clients_get_no_more(photos):
    photos.set_preview_size(0)
    for name, data in {"a": picture(1), "b": picture(1), "c": picture(1, format="BMP")}.items():
        photos.add(name, data)
    found = photos.duplicates()
    assert [group.ids for group in found] == [["a", "b"]]
    [pair] = found.unconfirmed
    assert sorted(pair.ids) == ["a", "c"]
    assert "no preview" in pair.reason

    stub = SearchServiceStub(photos.connection.channel)
    request = FindDuplicatesRequest(collection=photos.name)
    assert [len(r.members) for r in photos.connection.stream(stub.FindDuplicates, request)] == [2]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("Copy of z.png", "not named as a copy"),
        ("a.jpg", "saved without loss"),
        ("enlarged.png", "the larger one is only enlarged"),
        ("half.png", "the most pixels"),
    ],
)
def test_the_original_is_kept_and_the_reason_given(photos, tmp_path, name, reason):
    photo = textured(2)
    image = scaled(photo, {"enlarged.png": 2, "half.png": 0.5}.get(name, 1))
    other = saved(image, quality=100, subsampling=0) if name == "a.jpg" else saved(image, "PNG")
    photos.index(write(tmp_path, {name: other, "z.png": saved(photo, "PNG")}))
    [group] = photos.duplicates()
    assert (group.ids, group.members[0].reason) == (["z.png", name], reason)


def test_a_symbolic_link_is_not_the_one_to_keep(photos, tmp_path):
    write(tmp_path, {"target.png": picture(1, SIZE), "x.jpg": picture(1, SIZE, "JPEG")})
    (tmp_path / "a.png").symlink_to("target.png")
    photos.index(tmp_path)
    assert [group.ids for group in photos.duplicates()] == [["target.png", "x.jpg"]]


def test_a_file_in_two_collections_is_no_copy_of_itself(client, photos, folder):
    mirror = client.create_collection(f"{photos.name}-mirror", "classic")
    mirror.index(folder)
    [group] = photos.duplicates(against=mirror.name)
    assert group.ids == ["b.png", "exact.png", "lossy.jpg", "a-small.jpg"]


def replace_unnoticed(path):
    before = path.stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(b""), replace_unnoticed])
def test_nothing_is_removable_for_the_sake_of_a_damaged_file(photos, folder, damage):
    damage(folder / "b.png")
    damage(folder / "lossy.jpg")
    assert kinds(photos.duplicates()) == [[("exact.png", "largest"), ("a-small.jpg", "resized")]]
    damage(folder / "exact.png")
    found = photos.duplicates()
    assert found == []
    assert [pair.ids for pair in found.unconfirmed] == [["b.png", "a-small.jpg"]]


def test_a_keeper_that_became_a_link_does_not_free_its_target(photos, folder):
    (folder / "b.png").unlink()
    (folder / "b.png").symlink_to("exact.png")
    assert [group.ids for group in photos.duplicates()] == [
        ["exact.png", "lossy.jpg", "a-small.jpg"]
    ]


def test_not_a_duplicate_outlasts_renames_and_export(client, photos, folder, tmp_path_factory):
    photos.mark_not_duplicates("a-small.jpg", "lossy.jpg")
    (folder / "a-small.jpg").rename(folder / "renamed.jpg")
    photos.index(folder)
    photos.export(archive := tmp_path_factory.mktemp("archive") / "photos")
    client.delete_collection(photos.name)
    imported = client.import_collection(archive)
    assert [each.id for each in imported.duplicates().removable] == ["exact.png", "lossy.jpg"]

    imported.mark_not_duplicates("lossy.jpg", "renamed.jpg", undo=True)
    imported.mark_not_duplicates("b.png", "exact.png")
    assert [each.id for each in imported.duplicates().removable] == ["lossy.jpg", "renamed.jpg"]
    with pytest.raises(LookalikeError, match="nowhere"):
        imported.mark_not_duplicates("b.png", "nowhere")


def test_search_gives_one_hit_for_each_picture(photos, folder):
    def copies(*image, **options):
        return sorted(hit.copies for hit in photos.search(*image, **options).hits)

    query = picture(1, SIZE)
    assert copies(query) == [0] * 7
    assert copies(query, group_by="sha256") == [0, 0, 1, 2]
    assert copies(query, distinct=True) == [2, 3]
    assert copies(id="lossy.jpg", distinct=True) == [2]

    stub = SearchServiceStub(photos.connection.channel)
    request = SearchRequest(
        collection=photos.name, like=[{"data": query}], distinct=True, page_size=1
    )
    pages = photos.connection.pages(stub.Search, request)
    assert [hit.copies for page in pages for hit in page.hits] == [3, 2]


@pytest.mark.parametrize("case", ["invoices", "burst-tripod", "edited-copy"])
def test_near_misses_that_were_once_grouped(photos, data, case):
    photos.index(data.parent / "cases" / case)
    assert photos.duplicates() == []


def test_pages_whose_jpegs_were_once_missed(photos, data):
    photos.index(data.parent / "cases" / "png-jpeg-copies-missed")
    assert [[m.format for m in group.members] for group in photos.duplicates()] == [
        ["PNG", "JPEG"]
    ] * 3
