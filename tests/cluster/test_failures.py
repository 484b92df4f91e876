"""Replicas and Redis nodes come and go. No call fails for it, and no answer is shorter."""

import grpc
import pytest

from lookalike.v1.concepts_pb2 import FindMatchesRequest
from lookalike.v1.concepts_pb2_grpc import ConceptServiceStub
from lookalike.v1.images_pb2 import CountImagesRequest, ListImagesRequest
from lookalike.v1.images_pb2_grpc import ImageServiceStub
from lookalike.v1.metadata_pb2 import Condition
from lookalike.v1.search_pb2 import Example, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from tests.cluster.deployment import KEY, sending, under_load, use_every_service
from tests.pictures import picture
from tests.stack import eventually

INTERNAL = ("extractor", "learner-0-of-2", "learner-1-of-2", "retriever-0-of-2", "retriever-1-of-2")


def test_killing_internal_replicas_fails_no_call_even_without_retries(cluster, pictures):
    with under_load(cluster.channel(), pictures.name):
        cluster.kill(*(cluster[name][0] for name in INTERNAL))


def test_killing_an_orchestrator_fails_no_call(cluster, pictures):
    with under_load(cluster.channel(retries=True), pictures.name):
        cluster.kill(cluster["orchestrator"][0])


def test_restarting_every_replica_in_turn_fails_no_call(cluster, pictures):
    """As a Deployment does it: a new replica at a new address, and then the old one stops."""
    names = (*INTERNAL, "orchestrator")
    with under_load(cluster.channel(retries=True), pictures.name):
        for old in zip(*(cluster[name] for name in names), strict=True):
            cluster.admit(*map(cluster.another, old))
            cluster.stop(*old)


def test_losing_a_whole_shard_is_an_error(cluster, pictures):
    cluster.kill(*cluster["retriever-1-of-2"])
    where = [Condition(key="absent", under="anything", negate=True)]
    with cluster.channel() as channel:
        images, search = ImageServiceStub(channel), SearchServiceStub(channel).Search
        for method, request in (
            (search, SearchRequest(like=[Example(id="0.png")])),
            (images.ListImages, ListImagesRequest()),
            (images.CountImages, CountImagesRequest(where=where)),
        ):
            request.collection = pictures.name
            with pytest.raises(grpc.RpcError, match="shard 1 does not answer") as failure:
                method(request, **sending(KEY))
            assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    with cluster.client() as client:
        down = [service.name for service in client.status().services if not service.ready]
    assert down == ["retriever of shard 1"]


def test_a_retriever_or_learner_that_holds_another_share_is_an_error(cluster, pictures):
    halves = {"retrievers": "retriever-0-of-2", "learner": "learner-0-of-2"}
    targets = {setting: cluster.target(name) for setting, name in halves.items()}
    wrong = cluster.launch("other", "orchestrator", **cluster["orchestrator"][0].settings | targets)
    cluster.admit(wrong)
    with cluster.channel(name="other") as channel:
        request = SearchRequest(collection=pictures.name, like=[Example(id="0.png")])
        with pytest.raises(grpc.RpcError, match="holds shard 0/2, but was called for 0/1"):
            SearchServiceStub(channel).Search(request, **sending(KEY))
        find = FindMatchesRequest(collection=pictures.name, concept="first")
        with pytest.raises(grpc.RpcError, match="learner holds shard 0/2, but was called for 0/1"):
            ConceptServiceStub(channel).FindMatches(find, **sending(KEY))


def test_services_follow_a_redis_failover(cluster, pictures, redis_nodes, new_redis):
    primary, standby = redis_nodes[1], new_redis(clustered=True)
    standby.meet(redis_nodes)
    eventually(lambda: standby.accepts("CLUSTER REPLICATE", primary.client.cluster("MYID")))
    for node in redis_nodes:
        eventually(lambda: node.accepts("CLUSTER REPLICAS", primary.client.cluster("MYID")))  # noqa: B023
    eventually(lambda: standby.client.dbsize() == primary.client.dbsize())
    before = [image.id for image in pictures.images()]

    primary.kill()
    redis_nodes[1] = standby
    # Nodes wait long before they call each other dead, so that a busy machine starts no failover.
    standby.client.execute_command("CLUSTER FAILOVER", "FORCE")
    for seed in range(1000, 1020):  # the SDK waits for the election
        pictures.add(f"late-{seed}", picture(seed))

    assert standby.client.info("replication")["role"] == "master"
    assert pictures.delete([f"late-{seed}" for seed in range(1000, 1020)]) == 20
    assert [image.id for image in pictures.images()] == before
    with cluster.channel(retries=True) as channel:
        for _ in range(8):
            use_every_service(channel, pictures.name)
