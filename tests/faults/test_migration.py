"""The migration from stored format 1, stopped at each of its steps in turn."""

import shutil
from itertools import count

from lookalike_services.core import fingerprints
from lookalike_services.core.features import FINGERPRINT, THUMBNAIL
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store.keys import COLLECTIONS, content_keys
from lookalike_services.store.migration import migrate
from tests.tools import ROOT


class Killed(BaseException):
    pass


def kill_after(steps, store, patch):
    """A step is a write to Redis or to the blob store."""
    taken = count(1)

    def stopping(method, is_write):
        def call(*arguments):
            result = method(*arguments)
            if is_write(*arguments) and next(taken) == steps:
                raise Killed
            return result

        return call

    database, client = store.database, store.database._client
    writes = stopping(client.execute_command, lambda name, *_: name in ("EVAL", "SETNX"))
    patch.setattr(database, "run", writes)
    patch.setattr(database, "run_all", lambda commands: [writes(*each) for each in commands])
    patch.setattr(store.blobs, "put", stopping(store.blobs.put, bool))


def pictures(store):
    scan = store.images.scan(store.collections.get("photos"), fingerprints.DIGESTED_FIELDS)
    entries = [entry for batch in scan for entry in batch]
    return {entry.id: (entry.record, fingerprints.pixel_digest(entry.content)) for entry in entries}


def test_a_kill_at_any_step_loses_nothing(open_store, tmp_path_factory, monkeypatch):
    for steps in count(1):
        folder = tmp_path_factory.mktemp("migration")
        shutil.copytree(ROOT / "tests" / "formats" / "1" / "redis", folder, dirs_exist_ok=True)
        with open_store(folder, folder / "blobs") as store:
            before = pictures(store)
            assert before and all(digest for _, digest in before.values())
            with monkeypatch.context() as patch:
                kill_after(steps, store, patch)
                try:
                    migrate(store)
                    break
                except Killed:
                    pass
            assert pictures(store) == before
            stored = map(CollectionRecord.FromString, store.database.run("HVALS", COLLECTIONS))
            assert {each.format for each in stored} == {2} or not (folder / "blobs").exists()

            migrate(store)
            assert pictures(store) == before
            assert not any(each.is_migrating for each in store.collections.all())
            for record, _ in before.values():
                held = store.database.run("HGETALL", content_keys(record.sha256).fields)
                assert THUMBNAIL.encode() not in held
                assert len(held[FINGERPRINT.encode()]) == fingerprints.HEADER.itemsize
    assert steps > 10
