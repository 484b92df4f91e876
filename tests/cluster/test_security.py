"""Keys and TLS on the public port, and internal services that answer only the orchestrator."""

import subprocess
from contextlib import suppress

import grpc
import pytest

from lookalike.v1 import (
    archive_pb2,
    collections_pb2,
    concepts_pb2,
    duplicates_pb2,
    folders_pb2,
    images_pb2,
    reverse_pb2,
    search_pb2,
)
from lookalike.v1.collections_pb2_grpc import CollectionServiceStub
from lookalike_services.internal.v1 import extractor_pb2, learner_pb2, retriever_pb2
from tests.certificates import write_certificates
from tests.cluster.deployment import INTERNAL_KEY, KEY, READ_ONLY_KEY, SECOND_KEY, sending
from tests.cluster.redis_nodes import PASSWORD
from tests.stack import LOOKALIKE

PUBLIC = (
    archive_pb2,
    collections_pb2,
    concepts_pb2,
    duplicates_pb2,
    folders_pb2,
    images_pb2,
    reverse_pb2,
    search_pb2,
)
READING_VERBS = (
    "Classify",
    "Count",
    "Export",
    "Find",
    "Get",
    "List",
    "Reverse",
    "Search",
    "Suggest",
)
UNAUTHENTICATED, DENIED = grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED


def codes(channel, contracts, key):
    """The status of an empty request to each method of the contracts, by the method's name."""
    found = {}
    for contract in contracts:
        for service in contract.DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                stub = channel.stream_stream(f"/{service.full_name}/{method.name}")
                call = stub(iter([b""]), **(sending(key) if key else {"timeout": 60}))
                with suppress(grpc.RpcError):
                    list(call)
                found[method.name] = call.code()
    return found


@pytest.mark.parametrize("key", [None, KEY[:-1], f"{KEY} {SECOND_KEY}", INTERNAL_KEY])
def test_every_public_call_needs_an_api_key(cluster, key):
    with cluster.channel() as channel:
        assert set(codes(channel, PUBLIC, key).values()) == {UNAUTHENTICATED}


@pytest.mark.parametrize("key", [KEY, SECOND_KEY])
def test_each_read_write_key_may_make_every_call(cluster, key):
    with cluster.channel() as channel:
        assert not {UNAUTHENTICATED, DENIED} & set(codes(channel, PUBLIC, key).values())


def test_a_read_only_key_may_make_just_the_calls_that_read(cluster):
    with cluster.channel() as channel:
        found = codes(channel, PUBLIC, READ_ONLY_KEY)
    allowed = {name for name, code in found.items() if code not in (UNAUTHENTICATED, DENIED)}
    assert allowed == {name for name in found if name.startswith(READING_VERBS)}


@pytest.mark.parametrize(
    ("name", "contract"),
    [
        ("extractor", extractor_pb2),
        ("learner-0-of-2", learner_pb2),
        ("retriever-0-of-2", retriever_pb2),
    ],
)
def test_internal_services_accept_only_the_orchestrators_key(cluster, name, contract):
    with grpc.insecure_channel(cluster[name][0].address) as channel:
        for key in (None, KEY, READ_ONLY_KEY):
            assert set(codes(channel, [contract], key).values()) == {UNAUTHENTICATED}


def test_the_public_port_speaks_only_tls_with_its_own_certificate(cluster, tmp_path):
    stranger = write_certificates(tmp_path, "orchestrator.test") / "ca.crt"
    target = cluster.target("orchestrator")
    for channel in (
        grpc.insecure_channel(target),
        grpc.secure_channel(target, grpc.ssl_channel_credentials(stranger.read_bytes())),
    ):
        with channel, pytest.raises(grpc.RpcError) as failure:
            CollectionServiceStub(channel).GetStatus(
                collections_pb2.GetStatusRequest(), **sending(KEY)
            )
        assert failure.value.code() == grpc.StatusCode.UNAVAILABLE


def test_a_key_starts_and_ends_at_once_on_every_replica(cluster, pictures):
    def names_at(replica, key):
        trust = grpc.ssl_channel_credentials(cluster.ca.read_bytes())
        options = [("grpc.default_authority", "orchestrator.test")]
        with grpc.secure_channel(replica.address, trust, options) as channel:
            request = collections_pb2.ListCollectionsRequest()
            reply = CollectionServiceStub(channel).ListCollections(request, **sending(key))
        return [each.name for each in reply.collections]

    with cluster.client() as client:
        key = client.create_key(pictures.name, read_only=True).secret
        assert [names_at(each, key) for each in cluster["orchestrator"]] == [[pictures.name]] * 2
        client.revoke_key(key)
    for replica in cluster["orchestrator"]:
        with pytest.raises(grpc.RpcError) as failure:
            names_at(replica, key)
        assert failure.value.code() == UNAUTHENTICATED


def test_no_key_is_logged(cluster):
    with cluster.channel() as channel:
        for key in (KEY, READ_ONLY_KEY, "a-key-that-is-not-known"):
            codes(channel, PUBLIC, key)
    logs = "".join(path.read_text() for path in cluster.folder.glob("*.log"))
    assert "KEY_REQUIRED" in logs
    for secret in (KEY, READ_ONLY_KEY, INTERNAL_KEY, PASSWORD, "a-key-that-is-not-known"):
        assert secret not in logs


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("orchestrator --listen 0.0.0.0:0", "set LOOKALIKE_API_KEYS"),
        (f"orchestrator --listen [::]:0 --internal-key {INTERNAL_KEY}", "set LOOKALIKE_API_KEYS"),
        (f"extractor --listen 0.0.0.0:0 --api-keys {KEY}", "set LOOKALIKE_INTERNAL_KEY"),
        ("orchestrator --api-keys too-short", "at least 16"),
        ("orchestrator --tls-cert tls.crt", "tls-cert and tls-key go together"),
        ("learner --internal-tls-cert tls.crt", "and internal-tls-key go together"),
        ("retriever --shard 2 --shards 2", "shard must be less than shards"),
        ("learner --redis-url localhost", "redis-url must start with"),
    ],
)
def test_unsafe_and_wrong_settings_are_refused_at_start(arguments, complaint, tmp_path):
    (tmp_path / "tls.crt").touch()
    settings = {"LOOKALIKE_REDIS_URL": f"unix://{tmp_path}/absent"}
    command = [*LOOKALIKE, "serve", *arguments.split()]
    done = subprocess.run(
        command, cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "too-short" not in done.stderr and "Traceback" not in done.stderr
