from collections import Counter
from contextlib import ExitStack, closing

import pytest

from lookalike import NewImage
from tests.certificates import write_certificates
from tests.cluster.deployment import Deployment
from tests.cluster.redis_nodes import RedisNode, form_cluster
from tests.pictures import picture


@pytest.fixture(scope="session")
def new_redis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    certificates = write_certificates(folder / "tls", "127.0.0.1")
    with ExitStack() as cleanup:

        def start(*, clustered):
            node = RedisNode(folder, certificates, clustered=clustered)
            cleanup.callback(node.kill)
            return node

        yield start


@pytest.fixture(scope="session")
def redis_nodes(new_redis):
    nodes = [new_redis(clustered=True) for _ in range(3)]
    form_cluster(nodes)
    return nodes


@pytest.fixture(scope="session")
def deployment(tmp_path_factory, redis_nodes):
    """Two replicas of each service and of each of two shards, on a Redis Cluster."""
    folder = tmp_path_factory.mktemp("cluster")
    settings = {"redis_cluster": True, "drain_seconds": 0.5, "connection_seconds": 5}
    with closing(Deployment(folder, redis_nodes[0].url, **settings)) as services:
        firsts = [
            services.launch("extractor", "extractor"),
            *services.launch_learners(2),
            *services.launch_retrievers(2),
        ]
        services.admit(*firsts)  # before the others, which then find their code compiled
        seconds = [services.another(first) for first in firsts]
        services.admit(*seconds, services.launch_orchestrator(2), services.launch_orchestrator(2))
        yield services


@pytest.fixture(scope="session")
def pictures(deployment):
    """A trained collection of 200 pictures, with the concept "first"."""
    with deployment.client() as client:
        collection = client.create_collection("pictures")
        collection.add_many(NewImage(f"{seed}.png", picture(seed)) for seed in range(200))
        collection.train()
        collection.teach("first", yes=["0.png", "1.png"], no=["2.png", "3.png"])
        yield collection


@pytest.fixture
def cluster(deployment, pictures):
    """The deployment, which has as many replicas of each name again after the test."""
    wanted = Counter(replica.name for replica in deployment)
    yield deployment
    deployment.replace_dead()
    deployment.stop(*(r for r in deployment if deployment[r.name].index(r) >= wanted[r.name]))
    pictures.search(id="0.png")  # the SDK waits until every shard answers
