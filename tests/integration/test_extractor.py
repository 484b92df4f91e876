"""The extractor alone, as a process with its workers and a Redis."""

import hashlib
import os
import subprocess
import urllib.request
from contextlib import contextmanager
from types import SimpleNamespace

import grpc
import psutil
import pytest

from lookalike_services.cli.local.redis_server import find_redis, redis_command
from lookalike_services.core.features import FACTS, THUMBNAIL, field_of
from lookalike_services.core.registry import in_profile
from lookalike_services.internal.v1.extractor_pb2 import ExtractRequest, Original, PrepareRequest
from lookalike_services.internal.v1.extractor_pb2_grpc import ExtractorServiceStub
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, Facts, ImageRecord
from lookalike_services.runtime.settings import Settings
from lookalike_services.store import Store
from tests.pictures import picture
from tests.stack import LOOKALIKE, eventually, free_port


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def extractor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extractor")
    settings = Settings(redis_url=f"unix://{folder}/r", blobs=f"{folder}/blobs")
    address, metrics = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    serve = [
        *(*LOOKALIKE, "serve", "extractor", "--profile", "classic", "--workers", "1"),
        *("--blobs", settings.blobs, "--listen", address, "--metrics-listen", metrics),
    ]
    environment = os.environ | {"LOOKALIKE_REDIS_URL": settings.redis_url.get_secret_value()}
    with (
        running(redis_command(find_redis(settings.cache_dir), folder, folder / "r")),
        running(serve, env=environment) as process,
        grpc.insecure_channel(address, [("grpc.max_reconnect_backoff_ms", 500)]) as channel,
    ):
        stub = ExtractorServiceStub(channel)
        request = PrepareRequest(names=[each.name for each in in_profile("classic")])
        reply = stub.Prepare(request, wait_for_ready=True, timeout=280)
        yield SimpleNamespace(
            stub=stub,
            process=process,
            metrics=f"http://{metrics}",
            content=Store(settings).content,
            vectors=[*map(field_of, reply.features)],
        )


def extract(extractor, files, fields, query=False):
    originals = [Original(sha256=hashlib.sha256(data).digest(), data=data) for data in files]
    request = ExtractRequest(originals=originals, fields=fields, query=query)
    return extractor.stub.Extract(request, timeout=120).extractions


def claim(extractor, data):
    sha256 = hashlib.sha256(data).digest()
    extractor.content.claim(CollectionRecord(), [ImageRecord(sha256=sha256)])
    return sha256


def test_a_batch_is_stored_and_a_bad_file_fails_alone(extractor):
    good, fields = picture(1), [FACTS, THUMBNAIL, *extractor.vectors]
    sha256 = claim(extractor, good)

    first, bad, again = extract(extractor, [good, b"not a picture", good], fields)

    assert first == again and list(first.fields) == [FACTS]
    facts = Facts.FromString(first.fields[FACTS])
    assert (facts.size, facts.width, facts.height, facts.format) == (len(good), 96, 64, "PNG")
    assert bad.failure.reason == "UNREADABLE_IMAGE"
    assert extractor.content.read([sha256], fields)[0].keys() == {*fields}


def test_a_query_gets_cached_fields_and_the_rest_but_stores_nothing(extractor):
    data, (cached, missing, *_) = picture(2), extractor.vectors
    sha256 = claim(extractor, data)
    extractor.content.write({sha256: {cached: b"from the cache"}})

    (reply,) = extract(extractor, [data], [cached, missing], query=True)

    assert reply.fields[cached] == b"from the cache" and reply.fields[missing]
    assert extractor.content.read([sha256], [missing]) == [{}]


def test_cache_hits_are_counted(extractor):
    def hits():
        lines = urllib.request.urlopen(extractor.metrics).read().decode().splitlines()
        return next(float(line.split()[1]) for line in lines if '_total{result="hit"}' in line)

    claim(extractor, picture(3))
    extract(extractor, [picture(3)], [FACTS])
    before = hits()
    extract(extractor, [picture(3), picture(4)], [FACTS])
    assert hits() == before + 1


def test_another_version_of_a_feature_is_refused(extractor):
    with pytest.raises(grpc.RpcError, match="lbp@0") as refusal:
        extract(extractor, [picture(5)], ["lbp@0"])
    assert ("lookalike-reason", "MODEL_CHANGED") in refusal.value.trailing_metadata()


def test_workers_end_with_a_killed_parent(extractor):
    """Must stay last, as it ends the module's extractor."""
    workers = extractor.process.children()
    assert len(workers) >= 2
    extractor.process.kill()
    eventually(lambda: not any(map(is_alive, workers)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
