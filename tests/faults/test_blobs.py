"""The blob store, as a folder and as a real S3 server: leaks, the sweep, and its failures."""

import hashlib
import os
import subprocess
import time

import pytest

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import THUMBNAIL
from lookalike_services.internal.v1.records_pb2 import ImageRecord
from lookalike_services.store.blobs import BlobStore
from lookalike_services.store.collections import new_collection
from lookalike_services.store.content import blob_name
from lookalike_services.store.sweep import sweep

PICTURE = b"longer than a token, so that it is a blob"


@pytest.fixture(params=["folder", "s3"])
def store(request, open_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    blobs = request.getfixturevalue("s3").url if request.param == "s3" else folder / "blobs"
    with open_store(folder, blobs) as opened:
        opened.collections.create(new_collection("photos", "vectors", 2))
        yield opened


def add(store, numbers, *, commit=True):
    """As a write goes, or up to a crash just before its commit."""
    collection = store.collections.get("photos")
    records = [ImageRecord(sha256=hashlib.sha256(b"%d" % n).digest()) for n in numbers]
    store.content.claim(collection, records)
    store.content.write({record.sha256: {THUMBNAIL: PICTURE} for record in records})
    if commit:
        store.images.rewrite(collection, [*map(str, numbers)], lambda at, _: records[at])
    return [record.sha256 for record in records]


def count(store):
    return len(list(store.blobs.written_before(0)))


def test_the_sweep_removes_leaks_after_their_grace_and_nothing_else(store):
    kept = add(store, range(40))
    add(store, [0, 98], commit=False)
    store.blobs.put({blob_name(kept[1], THUMBNAIL, b"00000000"): b"never referred to"})
    store.blobs.put({"notes.txt": b"not a blob of ours"})
    assert count(store) == 43

    assert sweep(store, time.time() - 60, 0.05)
    assert count(store) == 43
    assert sweep(store, time.time() + 2, 0.05)
    assert count(store) == 41
    assert store.content.read(kept, [THUMBNAIL]) == [{THUMBNAIL: PICTURE}] * 40
    store.images.rewrite(store.collections.get("photos"), ["0"], lambda *_: None)
    assert count(store) == 40  # so its leaked claim had gone


def test_the_sweep_refuses_a_mass_removal(store):
    add(store, range(10))
    backup = {key: store.database.run("DUMP", key) for key in store.database.run("KEYS", "*")}
    add(store, range(10, 20))
    store.database.run("FLUSHALL")
    for key, value in backup.items():
        store.database.run("RESTORE", key, 0, value)

    assert not sweep(store, time.time() + 2, 0.05)
    assert count(store) == 20
    assert sweep(store, time.time() + 2, 1)
    assert count(store) == 10


def test_a_new_redis_leaves_the_blobs_of_another_alone(store):
    hashes = add(store, range(2))
    backup = {key: store.database.run("DUMP", key) for key in store.database.run("KEYS", "*")}
    store.database.run("FLUSHALL")
    assert sweep(store, time.time() + 2, 1)
    for key, value in backup.items():
        store.database.run("RESTORE", key, 0, value, "REPLACE")
    assert all(store.content.read(hashes, [THUMBNAIL]))


def test_another_blob_store_than_the_one_in_use_is_refused(store, tmp_path):
    add(store, [1])
    with pytest.raises(ServiceError, match="the same LOOKALIKE_BLOBS"):
        BlobStore(str(tmp_path), store.database).put({"a": b"a"})


def test_a_blob_in_a_folder_is_synced_before_redis_refers_to_it(open_store, tmp_path, monkeypatch):
    synced, fsync = [], os.fsync
    with open_store(tmp_path, tmp_path / "blobs") as store:
        store.collections.create(new_collection("photos", "vectors", 1))

        def watched(descriptor):
            assert not store.database.run("KEYS", "lookalike:{????????????????????*}")
            synced.append(os.fstat(descriptor).st_ino)
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", watched)
        add(store, [1])
    [file] = (tmp_path / "blobs").rglob("*thumbnail*")
    assert {path.stat().st_ino for path in (file, *file.parents[:3])} <= set(synced)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk_is_named_and_deleting_goes_on(open_store, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk], check=True)
    try:
        with open_store(tmp_path, disk) as store:
            store.collections.create(new_collection("photos", "vectors", 1))
            [kept] = add(store, [0])
            with pytest.raises(ServiceError, match="is full") as refusal:
                add(store, range(1, 100))
            assert refusal.value.reason is Reason.STORAGE_FULL
            assert store.content.read([kept], [THUMBNAIL]) == [{THUMBNAIL: PICTURE}]
            store.images.rewrite(store.collections.get("photos"), ["0"], lambda *_: None)
            assert count(store) == 0
    finally:
        subprocess.run(["umount", disk], check=True)
