"""The whole product as it runs in a cluster, and a client that hides none of its failures."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from lookalike import Client
from lookalike.v1.concepts_pb2 import FindMatchesRequest
from lookalike.v1.concepts_pb2_grpc import ConceptServiceStub
from lookalike.v1.images_pb2 import AddImagesRequest, DeleteImagesRequest, NewImage
from lookalike.v1.images_pb2_grpc import ImageServiceStub
from lookalike.v1.search_pb2 import Example, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from tests.certificates import write_certificates
from tests.cluster.redis_nodes import PASSWORD
from tests.cluster.replicas import Replicas
from tests.pictures import picture
from tests.stack import eventually

KEY, SECOND_KEY = "a-key-that-may-write", "another-key-that-may-write"
READ_ONLY_KEY, INTERNAL_KEY = "a-key-that-may-only-read", "the-key-of-the-orchestrator"
# As docs/reference/api.md recommends it.
RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.5s",
    "maxBackoff": "5s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED"],
}


def sending(key):
    return {"metadata": [("authorization", f"Bearer {key}")], "timeout": 60}


class Deployment(Replicas):
    def __init__(self, folder, redis_url, **settings):
        super().__init__(
            folder,
            redis_url=redis_url,
            redis_password=PASSWORD,
            internal_key=f"{INTERNAL_KEY} the-key-that-will-replace-it",
            blobs=folder / "blobs",
            profile="classic",
            workers=1,
            log_level="debug",
            **settings,
        )
        self.certificates = write_certificates(folder / "tls", "orchestrator.test", "other.test")
        self.blobs = folder / "blobs"
        self.ca = self.certificates / "ca.crt"

    def launch_retrievers(self, shards):
        """One replica of each shard."""
        return [
            self.launch(f"retriever-{shard}-of-{shards}", "retriever", shard=shard, shards=shards)
            for shard in range(shards)
        ]

    def launch_learners(self, shards):
        return [
            self.launch(f"learner-{shard}-of-{shards}", "learner", shard=shard, shards=shards)
            for shard in range(shards)
        ]

    def launch_orchestrator(self, shards, name="orchestrator", learner_shards=2):
        learners = (f"learner-{shard}-of-{learner_shards}" for shard in range(learner_shards))
        retrievers = (self.target(f"retriever-{shard}-of-{shards}") for shard in range(shards))
        return self.launch(
            name,
            "orchestrator",
            extractor=self.target("extractor"),
            learner=" ".join(map(self.target, learners)),
            retrievers=" ".join(retrievers),
            api_keys=f"{KEY} {SECOND_KEY}",
            read_only_keys=READ_ONLY_KEY,
            tls_cert=self.certificates / "tls.crt",
            tls_key=self.certificates / "tls.key",
        )

    def client(self, name="orchestrator"):
        return Client(self.target(name), api_key=KEY, ca=self.ca)

    def channel(self, name="orchestrator", *, retries=False):
        config = {"loadBalancingConfig": [{"round_robin": {}}]}
        if retries:
            config["methodConfig"] = [{"name": [{}], "retryPolicy": RETRY_POLICY}]
        options = [
            ("grpc.service_config", json.dumps(config)),
            ("grpc.dns_min_time_between_resolutions_ms", 1_000),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        credentials = grpc.ssl_channel_credentials(self.ca.read_bytes())
        return grpc.secure_channel(self.target(name), credentials, options)


def use_every_service(channel, collection):
    """Adds a new picture, finds it at once, asks for a concept's matches and deletes it again."""
    images, options = ImageServiceStub(channel), sending(KEY)
    name = uuid.uuid4()
    new = NewImage(id=name.hex, data=picture(name.int))
    added = images.AddImages(AddImagesRequest(collection=collection, images=[new]), **options)
    assert not added.results[0].HasField("failure")
    search = SearchRequest(collection=collection, like=[Example(data=new.data)], page_size=20)
    hits = SearchServiceStub(channel).Search(search, **options).hits
    assert (hits[0].image.id, len(hits)) == (new.id, 20)
    find = FindMatchesRequest(collection=collection, concept="first", min_probability=0)
    assert ConceptServiceStub(channel).FindMatches(find, **options).matches
    images.DeleteImages(DeleteImagesRequest(collection=collection, ids=[new.id]), **options)


@contextmanager
def under_load(channel, collection, callers=3):
    """Fails if any call does."""
    stopping, rounds = threading.Event(), []

    def call():
        while not stopping.wait(0.05):
            rounds.append(use_every_service(channel, collection))

    def let_calls_pass():
        enough = len(rounds) + 4 * callers
        eventually(lambda: len(rounds) >= enough or any(each.done() for each in running))

    with channel, ThreadPoolExecutor(callers) as pool:
        running = [pool.submit(call) for _ in range(callers)]
        try:
            let_calls_pass()
            yield
            let_calls_pass()
        finally:
            stopping.set()
        for each in running:
            each.result()
