import hashlib
import io
import uuid

import pytest
from google.protobuf import proto

from lookalike.archive import MAGIC
from lookalike.v1.archive_pb2 import ArchiveEntry
from tests.pictures import picture, write_pictures
from tests.refusals import refused

NAMES = [f"set/{number}.png" for number in range(8)]


def filled(client, folder):
    photos = client.create_collection(f"exported-{uuid.uuid4().hex}", "classic")
    photos.index(write_pictures(folder, NAMES, first_seed=uuid.uuid4().int))
    photos.update(NAMES[0], {"sku": "00123", "price": 9.5, "sold": True}, {"mine": [0.6, 0.8]})
    photos.teach("mine", yes=NAMES[:2], no=[NAMES[2], picture(99)])
    return photos


@pytest.fixture(scope="module")
def archive(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    filled(client, folder).export(folder / "all.lookalike")
    return folder / "all.lookalike"


def everything(photos):
    return (
        list(photos.images()),
        [photos.thumbnail(name) for name in NAMES],
        photos.info().classifiers,
        photos.concept("mine"),
        [(hit.id, round(hit.score, 3)) for hit in photos.find("mine", min_probability=0).hits],
        [hit.id for hit in photos.search(id=NAMES[0], by=["rgb32"], vote="plain").hits],
    )


def entries_of(archive):
    """As docs/guides/archive.md describes the file."""
    file = io.BytesIO(archive.read_bytes()[len(MAGIC) : -32])
    return list(iter(lambda: proto.parse_length_prefixed(ArchiveEntry, file), None))


def archive_of(entries):
    (file := io.BytesIO()).write(MAGIC)
    for entry in entries:
        proto.serialize_length_prefixed(entry, file)
    return file.getvalue() + hashlib.sha256(file.getvalue()).digest()


def test_a_deleted_collection_comes_back_whole(client, tmp_path):
    photos = filled(client, tmp_path / "folder")
    before = everything(photos)
    assert photos.export(tmp_path / "file") == len(NAMES)
    client.delete_collection(photos.name)

    assert client.import_collection(tmp_path / "file").name == photos.name
    assert everything(photos) == before
    assert photos.index(tmp_path / "folder").unchanged == len(NAMES)
    assert len(photos.teach("mine", no=NAMES[3]).marks) == 5


def test_nothing_is_replaced_unasked(client, photos, archive):
    photos.add("own.png", picture(0))
    with refused("FILE_EXISTS"):
        photos.export(archive)
    with refused("COLLECTION_EXISTS", photos.name):
        client.import_collection(archive, photos.name)
    assert [image.id for image in photos.images()] == ["own.png"]

    client.import_collection(archive, photos.name, replace=True)
    assert [image.id for image in photos.images()] == NAMES


def test_only_its_owner_can_read_an_export(archive):
    assert archive.stat().st_mode & 0o777 == 0o600


def test_a_failed_export_keeps_the_earlier_file(client, tmp_path):
    (file := tmp_path / "file").write_text("earlier")
    with refused("COLLECTION_NOT_FOUND"):
        client.collection("unknown").export(file, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_damaged_or_newer_archive_changes_nothing(client, photos, archive, tmp_path):
    photos.add("own.png", picture(0))
    data, (header, *rest) = archive.read_bytes(), entries_of(archive)
    names = [each.name for each in client.collections()]
    newer = ArchiveEntry(header={"format": 3})
    for reason, words, damaged in (
        ("INVALID_ARCHIVE", "not a Lookalike archive", picture(0)),
        ("INVALID_ARCHIVE", "cut off", data[: len(data) // 2]),
        ("INVALID_ARCHIVE", "damaged", data.replace(b"00123", b"00124")),
        ("INVALID_ARCHIVE", "cut off", archive_of([header, *rest[:-1]])),
        ("INVALID_ARCHIVE", "missing", archive_of([header, *rest[:2], *rest[3:]])),
        ("NEWER_FORMAT", "format 3", data.replace(b"archive 2", b"archive 3", 1)),
        ("NEWER_FORMAT", "format 3", archive_of([newer, *rest])),
    ):
        (tmp_path / "file").write_bytes(damaged)
        for name in (photos.name, "never-made"):
            with refused(reason, words):
                client.import_collection(tmp_path / "file", name, replace=True)
    assert [image.id for image in photos.images()] == ["own.png"]
    assert [each.name for each in client.collections()] == names

    (tmp_path / "file").write_bytes(archive_of([header, *rest]))
    assert client.import_collection(tmp_path / "file", photos.name, replace=True).count() == 8
