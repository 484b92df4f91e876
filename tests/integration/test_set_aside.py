"""What users typed follows the picture, and no other."""

import json
import shutil
import time

import pytest
from PIL import Image

from lookalike_services.store import Store
from lookalike_services.store.keys import collection_keys
from tests.pictures import picture, write_pictures
from tests.refusals import refused

NAMES = ["a.jpg", "share/b.jpg", "c.jpg", "d.jpg", "e.jpg"]


def shot(seed, taken="2020:01:01 10:00:00", size=(192, 128), **options):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = taken
    return picture(seed, size, "JPEG", exif=exif, **options)


@pytest.fixture
def folder(photos, tmp_path):
    """Already indexed. a.jpg and b.jpg have a caption, a vector and a mark, and c.jpg a mark."""
    (folder := tmp_path / "drive" / "share").mkdir(parents=True)
    for seed, name in enumerate(NAMES):
        (folder.parent / name).write_bytes(shot(seed))
    photos.index(folder.parent)
    photos.teach("mine", yes=NAMES[:2], no=["c.jpg"])
    for name in NAMES[:2]:
        photos.update(name, {"caption": name}, {"own": [1, len(name)]})
    return folder.parent


def captions(photos):
    return {i.id: i.metadata["caption"] for i in photos.images() if "caption" in i.metadata}


def marked(photos):
    return {mark.id for mark in photos.concept("mine").marks}


UNTOUCHED = {name: name for name in NAMES[:2]}


def test_a_share_that_was_empty_for_one_run_gets_everything_back(photos, folder):
    shutil.move(folder / "share", folder.parent)
    (folder / "d.jpg").unlink()
    assert photos.index(folder).set_aside == ["share/b.jpg"]
    [entry] = photos.set_aside()
    assert entry.metadata == {"caption": "share/b.jpg"}
    assert (entry.vectors, entry.concepts) == (["own"], ["mine"])

    shutil.move(folder.parent / "share", folder)
    photos.index(folder)
    assert captions(photos) == UNTOUCHED
    photos.delete(NAMES[2:])
    assert photos.search(vectors={"own": [1, 11]}, by="own").hits[0].id == "share/b.jpg"
    assert photos.set_aside() == []


def test_a_file_that_was_renamed_and_tagged_keeps_everything(photos, folder):
    for seed, old, new in ((0, "a.jpg", "x.jpg"), (2, "c.jpg", "y.jpg")):
        (folder / old).unlink()
        (folder / new).write_bytes(shot(seed, "1999:09:09 09:09:09", comment="tagged"))
    assert photos.index(folder).set_aside == []
    assert captions(photos) == {"x.jpg": "a.jpg", "share/b.jpg": "share/b.jpg"}
    assert marked(photos) == {"x.jpg", "share/b.jpg", "y.jpg"}


@pytest.mark.parametrize("order", [1, -1], ids=["source first", "target first"])
def test_a_file_moves_between_two_folders_and_back(photos, folder, order):
    other = write_pictures(folder.with_name("other"), ["z.png"], first_seed=50)

    def move(source, target):
        shutil.move(source / "a.jpg", target)
        for each in (source, target)[::order]:
            photos.index(each, prefix="other/" if each == other else "")

    move(folder, other)
    assert captions(photos) == {"other/a.jpg": "a.jpg", "share/b.jpg": "share/b.jpg"}
    assert "other/a.jpg" in marked(photos)
    photos.update("other/a.jpg", {"caption": "newer"})
    move(other, folder)
    assert captions(photos) == UNTOUCHED | {"a.jpg": "newer"}
    assert marked(photos) == set(NAMES[:3])
    assert photos.set_aside() == []


def test_a_copy_does_not_take_the_metadata_from_a_file_that_returns(photos, folder):
    shutil.copy(folder / "share/b.jpg", folder / "copy.jpg")
    photos.index(folder)
    shutil.move(folder / "share", folder.parent)
    photos.index(folder)
    shutil.move(folder.parent / "share", folder)
    photos.index(folder)
    assert captions(photos)["share/b.jpg"] == "share/b.jpg"
    assert marked(photos) == set(NAMES[:3])


def test_a_copy_keeps_its_own_values(photos, folder):
    photos.add("copy", folder / "a.jpg", {"caption": "own"})
    (folder / "a.jpg").unlink()
    assert photos.index(folder).set_aside == ["a.jpg"]
    assert captions(photos)["copy"] == "own"


@pytest.mark.parametrize("vanishes_first", [False, True])
def test_only_an_edit_inherits(photos, folder, vanishes_first):
    if vanishes_first:
        for name in NAMES[:3]:
            (folder / name).unlink()
        photos.index(folder)
    (folder / "a.jpg").write_bytes(shot(0, size=(144, 96), quality=50))
    (folder / "share/b.jpg").write_bytes(shot(1, "2020:01:01 10:00:09", quality=76))
    (folder / "c.jpg").write_bytes(shot(60))
    photos.index(folder)
    assert captions(photos) == {"a.jpg": "a.jpg"}
    assert marked(photos) & set(NAMES) == {"a.jpg"}

    waiting = {entry.id: entry.key for entry in photos.set_aside()}
    assert waiting.keys() == {"share/b.jpg", "c.jpg"}
    photos.restore(waiting["share/b.jpg"], "share/b.jpg")
    (folder / "back.jpg").write_bytes(shot(2))
    photos.index(folder)
    assert captions(photos) == UNTOUCHED
    assert marked(photos) == {"a.jpg", "share/b.jpg", "back.jpg"}
    with refused("IMAGE_NOT_FOUND", "nothing is set aside"):
        photos.restore(waiting["c.jpg"], "c.jpg")


def test_add_keeps_metadata_whatever_the_picture(photos, folder):
    photos.add("a.jpg", shot(60))
    assert captions(photos) == UNTOUCHED


def test_delete_erases_at_once(photos, folder):
    (folder / "a.jpg").unlink()
    photos.index(folder)
    photos.delete(NAMES[:2])
    assert photos.set_aside() == []
    (folder / "a.jpg").write_bytes(shot(0))
    assert photos.index(folder).added == 2
    assert captions(photos) == {}
    assert marked(photos) == set(NAMES[:3])


def test_nothing_stays_past_its_time_or_its_collection(stack, client, photos, folder):
    store = Store(stack.settings())
    collection = store.collections.get(photos.name)
    for name in NAMES[:2]:
        (folder / name).unlink()
    photos.index(folder)
    old, recent = store.set_aside.scan(collection)
    assert recent.expires == pytest.approx(time.time() + 30 * 86_400, abs=600)
    old.expires = int(time.time()) - 1
    store.set_aside.put(collection, [old])
    assert [entry.key for entry in photos.set_aside()] == [recent.key]
    store.set_aside.erase_expired([collection])
    assert store.set_aside.count(collection) == 1

    client.delete_collection(photos.name)
    assert not stack.redis().exists(*collection_keys(collection))


def test_what_is_set_aside_travels_in_archives(client, photos, folder):
    (folder / "a.jpg").unlink()
    photos.index(folder)
    photos.export(archive := folder.with_name("photos.lookalike"))
    copy = client.import_collection(archive, f"{photos.name}-copy")
    assert copy.set_aside() == photos.set_aside() != []
    copy.add("anywhere", shot(0, comment="tagged"))
    assert captions(copy)["anywhere"] == "a.jpg"


def test_the_command_line_reports_lists_and_restores(stack, photos, folder):
    def run(*arguments):
        return stack.run(*arguments, "-c", photos.name, check=True)

    (folder / "a.jpg").write_bytes(shot(60))
    assert "another picture: a.jpg" in run("index", folder).stderr
    [entry] = json.loads(run("set-aside", "list", "--json").stdout)["set_aside"]
    assert entry["key"] in run("set-aside", "list").stdout
    run("set-aside", "restore", entry["key"], "e.jpg")
    assert captions(photos)["e.jpg"] == "a.jpg"
