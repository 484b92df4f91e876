"""What is kept of each picture, and for how long."""

import hashlib
import io
import uuid

import pytest
from PIL import Image

from tests.pictures import picture, write_pictures
from tests.refusals import refused


def size_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).size


@pytest.fixture
def data():
    """A picture that no other test has."""
    return picture(uuid.uuid4().int, (1600, 1200), "JPEG")


@pytest.fixture
def blobs_of(stack):
    def fields(data):
        files = (stack.folder / "data" / "blobs").rglob(f"{hashlib.sha256(data).hexdigest()}.*")
        return sorted(file.name.split(".")[1] for file in files)

    return fields


def test_blobs_are_shared_and_go_with_their_last_image(client, photos, data, blobs_of):
    small = client.create_collection(uuid.uuid4().hex, preview_size=512)
    for collection, image_id in ((photos, "a"), (photos, "b"), (small, "a")):
        collection.add(image_id, data)
    assert size_of(photos.preview("a")) == (1024, 768)
    assert size_of(small.preview("a")) == (512, 384)
    assert size_of(photos.thumbnail("a")) == (256, 192)
    assert blobs_of(data) == ["preview@1024", "preview@512", "thumbnail@1"]

    photos.move("a", "c")
    photos.delete("b")
    assert size_of(photos.preview("c")) == (1024, 768)
    photos.delete("c")
    assert blobs_of(data) == ["preview@512", "thumbnail@1"]
    client.delete_collection(small.name)
    assert blobs_of(data) == []


def test_a_collection_of_size_0_keeps_and_shows_none(client, photos, data, blobs_of):
    private = client.create_collection(uuid.uuid4().hex, preview_size=0)
    private.add("a", data)
    assert blobs_of(data) == ["thumbnail@1"]
    photos.add("a", data)
    with refused("NO_PREVIEW"):
        private.preview("a")
    with refused("INVALID_REQUEST", "256 to 2,048"):
        client.create_collection("never-made", preview_size=100)


def test_another_size_takes_effect_with_the_next_index(client, photos, data, blobs_of, tmp_path):
    (tmp_path / "a.jpg").write_bytes(data)
    photos.index(tmp_path)
    photos.set_preview_size(512)
    assert client.status(photos.name).awaiting_preview == 1
    assert size_of(photos.preview("a.jpg")) == (1024, 768)

    assert photos.index(tmp_path).updated == 1
    assert client.status(photos.name).awaiting_preview == 0
    assert blobs_of(data) == ["preview@512", "thumbnail@1"]
    assert photos.index(tmp_path).unchanged == 1


def test_an_archive_carries_the_previews(client, data, blobs_of, tmp_path):
    photos = client.create_collection(uuid.uuid4().hex, preview_size=800)
    photos.add("a", data)
    preview = photos.preview("a")
    photos.export(tmp_path / "archive")
    client.delete_collection(photos.name)
    assert blobs_of(data) == []
    copy = client.import_collection(tmp_path / "archive")
    assert (copy.preview("a"), copy.info().preview_size) == (preview, 800)


def test_adding_an_image_again_replaces_lost_blobs(stack, photos, tmp_path):
    write_pictures(tmp_path, ["a.png"], first_seed=uuid.uuid4().int)
    photos.add("a", tmp_path / "a.png")
    preview = photos.preview("a")
    for file in (stack.folder / "data" / "blobs").rglob(f"{photos.get('a').sha256}.*"):
        file.unlink()
    with refused("IMAGE_NOT_FOUND", "add it again"):
        photos.preview("a")
    photos.add("a", tmp_path / "a.png")
    assert photos.preview("a") == preview
