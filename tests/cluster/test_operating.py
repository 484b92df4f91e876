"""Metrics, logs, deadlines, probes and shutdown."""

import os
import signal
from contextlib import closing
from hashlib import sha256

import grpc
import psutil
import pytest

from lookalike.v1.images_pb2 import AddImagesRequest, NewImage
from lookalike.v1.images_pb2_grpc import ImageServiceStub
from lookalike.v1.search_pb2 import Example, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from lookalike_services.store.keys import content_keys
from tests.cluster.deployment import KEY, Deployment, sending
from tests.cluster.replicas import total
from tests.pictures import picture
from tests.stack import eventually

SEARCH = "/lookalike.v1.SearchService/Search"


def traced(request_id, **options):
    plain = sending(KEY)
    return plain | {"metadata": [*plain["metadata"], ("x-request-id", request_id)]} | options


def events_of(replicas, request_id):
    return [e for each in replicas for e in each.events() if e.get("request_id") == request_id]


def test_metrics_count_calls_latency_and_cache_hits(cluster, pictures):
    def read():
        return [
            total(cluster[name], metric, **labels)
            for name, metric, labels in (
                ("orchestrator", "lookalike_calls_total", {"method": SEARCH, "code": "OK"}),
                ("orchestrator", "lookalike_call_seconds_count", {"method": SEARCH}),
                ("extractor", "lookalike_feature_cache_total", {"result": "hit"}),
                ("extractor", "lookalike_feature_cache_total", {"result": "miss"}),
            )
        ]

    before = read()
    for seed in (0, 1, 5000):  # the collection holds the first two
        pictures.search(image=picture(seed))
    assert [now - then for now, then in zip(read(), before, strict=True)] == [3, 3, 2, 1]


def test_a_request_id_crosses_services(cluster, pictures):
    request = SearchRequest(collection=pictures.name, like=[Example(data=picture(5001))])
    with cluster.channel() as channel:
        SearchServiceStub(channel).Search(request, **traced("one-search"))
    services = sorted(event["service"] for event in events_of(cluster, "one-search"))
    assert services == ["extractor", "orchestrator", "retriever", "retriever"]


def test_a_deadline_is_passed_down(cluster, pictures):
    """The orchestrator stops waiting for a frozen shard when its own caller does."""
    frozen = [replica.process for replica in cluster["retriever-1-of-2"]]
    request = SearchRequest(collection=pictures.name, like=[Example(id="0.png")])
    with cluster.channel() as channel:
        search = SearchServiceStub(channel).Search
        search(request, **sending(KEY))
        for process in frozen:
            process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
                search(request, **traced("impatient", timeout=1))
            [event] = eventually(lambda: events_of(cluster["orchestrator"], "impatient"))
        finally:
            for process in frozen:
                process.send_signal(signal.SIGCONT)
    assert event["reason"] == "TOO_SLOW"


def test_a_service_stops_whichever_thread_receives_the_signal(cluster):
    process = cluster["learner-0-of-2"][0].process
    # Linux hands the signal to the thread that is named.
    thread = next(t.id for t in psutil.Process(process.pid).threads() if t.id != process.pid)
    os.kill(thread, signal.SIGTERM)
    assert process.wait(60) == 0


def test_probes_tell_the_truth_from_start_to_shutdown(new_redis, tmp_path):
    """On one Redis server, with a password and TLS."""
    redis = new_redis(clustered=False)
    redis.kill()
    with closing(Deployment(tmp_path, redis.url)) as services:
        extractor = services.launch("extractor", "extractor")
        waiting = [*services.launch_retrievers(1), services.launch_orchestrator(1)]
        for replica in waiting:
            eventually(lambda: "waiting to start" in replica.output.read_text())  # noqa: B023
            assert replica.is_healthy("liveness") and not replica.is_healthy()
        redis.start()
        services.admit(extractor, *waiting)

        orchestrator = waiting[-1]
        with services.client() as client, services.channel() as channel:
            client.create_collection("busy")
            request = AddImagesRequest(
                collection="busy", images=[NewImage(id="1", data=picture(1))]
            )
            extractor.process.send_signal(signal.SIGSTOP)  # holds the call open
            running = ImageServiceStub(channel).AddImages.future(request, **sending(KEY))
            eventually(
                lambda: redis.client.exists(content_keys(sha256(picture(1)).digest()).claims)
            )
            orchestrator.process.terminate()
            eventually(lambda: not orchestrator.is_listening())
            assert orchestrator.is_healthy("liveness") and not orchestrator.is_healthy()
            extractor.process.send_signal(signal.SIGCONT)
            assert not running.result().results[0].HasField("failure")
        assert orchestrator.process.wait(60) == 0
        assert orchestrator.events()[-1]["event"] == "stopped"
