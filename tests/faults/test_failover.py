"""The store, when Redis changes its role or a command is sent twice."""

import socket
import subprocess
from contextlib import ExitStack

import platformdirs
import pytest

from lookalike_services.cli.local.redis_server import find_redis
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.store.collections import new_collection
from lookalike_services.store.database import Database, script
from lookalike_services.store.generations import PIECE_BYTES, GenerationStore, Stamp
from tests.stack import eventually

MAPS = b"".join(letter * PIECE_BYTES for letter in (b"a", b"b", b"c"))


@pytest.fixture
def start_redis(tmp_path_factory):
    """Starts a server, and returns its socket."""
    program = find_redis(platformdirs.user_cache_path("lookalike"))

    def start():
        folder = tmp_path_factory.mktemp("redis")
        command = [program, "--port", "0", "--unixsocket", "socket", "--save", ""]
        process = running.enter_context(subprocess.Popen(command, cwd=folder))
        running.callback(process.kill)
        eventually(Database(f"unix://{folder}/socket").is_ready)
        return folder / "socket"

    with ExitStack() as running:
        yield start


def test_writes_follow_the_address_to_a_new_primary(start_redis):
    old, new = start_redis(), start_redis()
    address = old.with_name("address")
    address.symlink_to(old)
    database = Database(f"unix://{address}")
    writes = [script("return redis.call('SET', KEYS[1], 1)", [key]) for key in "ab"]
    database.run_all(writes)

    with socket.create_server(("127.0.0.1", 0)) as silent_primary:
        database.run("REPLICAOF", *silent_primary.getsockname())
        address.unlink()
        address.symlink_to(new)
        with pytest.raises(ServiceError, match="replica") as caught:
            database.run_all(writes)
        database.run_all(writes)
    assert caught.value.reason is Reason.STORAGE_UNAVAILABLE
    assert Database(f"unix://{new}").read_all(["a", "b"]) == [b"1", b"1"]


def test_a_generation_is_whole_though_each_command_is_sent_twice(start_redis):
    class Repeating(Database):
        def run(self, *command):
            super().run(*command)
            return super().run(*command)

    generations = GenerationStore(Repeating(f"unix://{start_redis()}"))
    collection = new_collection("photos", "classic", 1)
    with generations.lease(collection) as lease:
        with generations.lease(collection) as second:
            assert lease and not second
        generations.publish(collection, lease, Stamp(1), MAPS)
    assert generations.load(collection) == (Stamp(1), MAPS)


def test_a_generation_that_lost_a_piece_is_not_published(start_redis):
    class Losing(Database):
        def run(self, *command):
            return None if b"b" * PIECE_BYTES in command else super().run(*command)

    generations = GenerationStore(Losing(f"unix://{start_redis()}"))
    collection = new_collection("photos", "classic", 1)
    with generations.lease(collection) as lease:
        generations.publish(collection, lease, Stamp(1), b"older")
        generations.publish(collection, lease, Stamp(2), MAPS)
    assert generations.load(collection) == (Stamp(1), b"older")
