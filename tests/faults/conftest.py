import subprocess
from contextlib import contextmanager

import pytest

from lookalike_services.cli.local.redis_server import find_redis, redis_command
from lookalike_services.runtime.settings import Settings
from lookalike_services.store import Store
from tests.s3 import S3Server
from tests.stack import eventually


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Its variables are set while it lives, so that services find it."""
    with S3Server(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def open_store():
    """A `Store` on a Redis of its own, whose files are in a folder."""

    @contextmanager
    def opened(folder, blobs):
        settings = Settings(redis_url=f"unix://{folder}/s", blobs=str(blobs))
        command = redis_command(find_redis(settings.cache_dir), folder, folder / "s")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
            try:
                store = Store(settings)
                eventually(store.database.is_ready)
                yield store
            finally:
                redis.kill()

    return opened
