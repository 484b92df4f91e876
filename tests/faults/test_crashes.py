"""Writers and searchers run while each process is killed, and must agree with a dict."""

import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lookalike import NewImage
from lookalike_services.store.keys import content_keys
from tests.pictures import picture
from tests.refusals import refused
from tests.stack import Stack, eventually

PICTURES = [picture(seed) for seed in range(40)]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, s3):
    with Stack(tmp_path_factory.mktemp("faults"), workers=1, blobs=s3.url) as running:
        yield running


@pytest.fixture(scope="module")
def client(stack):
    with stack.client(timeout=120) as connected:
        yield connected


class Writer:
    """Owns a few ids, and after each write checks that a search shows it."""

    def __init__(self, photos, number):
        self.photos, self.number = photos, number
        self.random = random.Random(number)
        self.model = {}
        self.steps = 0

    def run(self, stop):
        while not stop.is_set():
            self.write(f"{self.number}/{self.random.randrange(30)}")
            hits = self.photos.search(
                image=PICTURES[0], where={"folder": str(self.number)}, limit=99
            ).hits
            assert {hit.id: (hit.sha256, hit.metadata["step"]) for hit in hits} == self.model
            self.steps += 1

    def write(self, image_id):
        choice = self.random.random()
        if image_id in self.model and choice < 0.3:
            self.photos.delete(image_id)
            del self.model[image_id]
        elif image_id in self.model and choice < 0.5:
            self.photos.update(image_id, {"step": self.steps})
            self.model[image_id] = self.model[image_id][0], self.steps
        else:
            data = self.random.choice(PICTURES)
            self.photos.add(image_id, data, {"step": self.steps})
            self.model[image_id] = hashlib.sha256(data).hexdigest(), self.steps


def kill_everything(stack):
    processes = [*psutil.Process(stack.process.pid).children(recursive=True)]
    stack.process.kill()
    stack.process.wait()
    psutil.wait_procs(processes, timeout=10)
    stack.start()


def test_no_acknowledged_write_is_lost_whatever_is_killed(stack, client, photos):
    photos.add("anchor", PICTURES[0])
    writers, stop = [Writer(photos, number) for number in range(3)], threading.Event()
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(writer.run, stop) for writer in writers]

        def let_them_work():
            goals = [writer.steps + 15 for writer in writers]
            eventually(
                lambda: (
                    any(each.done() for each in running)
                    or all(
                        writer.steps >= goal for writer, goal in zip(writers, goals, strict=True)
                    )
                ),
                seconds=120,
            )

        try:
            for role in ("extractor", "retriever", "orchestrator", "learner", "redis"):
                let_them_work()
                stack.child(role).kill()
            let_them_work()
            kill_everything(stack)
            let_them_work()
        finally:
            stop.set()
        for each in running:
            each.result()

    expected = {image_id for writer in writers for image_id in writer.model} | {"anchor"}
    assert {image.id for image in photos.images()} == expected
    assert all(photos.thumbnail(each) != photos.preview(each) for each in expected)
    assert {each.missing for each in client.status(photos.name).classifiers} == {0}


def test_searches_go_on_while_the_blob_store_is_unreachable(stack, s3, photos):
    photos.add_many(NewImage(str(n), picture(n + 500)) for n in range(3))
    s3.__exit__()
    with stack.client(timeout=3) as impatient:
        same = impatient.collection(photos.name)
        assert len(same.search(picture(600)).hits) == 3
        with refused("STORAGE_UNAVAILABLE", "the blob store s3://pictures/lookalike"):
            same.add("new", picture(600))
        assert same.delete("2") == 1
    assert [each.name for each in stack.client().status().services if not each.ready] == ["blobs"]
    s3.__enter__()
    photos.add("new", picture(600))
    assert photos.preview("new") and photos.preview("0")


def test_a_full_redis_refuses_new_data_and_harms_nothing(stack, photos):
    photos.add_many(NewImage(str(n), PICTURES[n]) for n in range(3))
    redis = stack.redis()
    limit = redis.config_get("maxmemory")["maxmemory"]
    redis.config_set("maxmemory", 1)
    try:
        with refused("STORAGE_FULL", "no room"):
            photos.add("0", picture(99))
        photos.delete("2")
        assert [hit.id for hit in photos.search(image=PICTURES[0]).hits] == ["0", "1"]
    finally:
        redis.config_set("maxmemory", limit)
    photos.add("3", PICTURES[3])
    assert photos.count() == 3


def test_a_replica_that_fell_behind_the_compacted_log_recovers(stack, client):
    points = client.create_collection("points", profile="vectors")
    points.add("deleted", vectors={"v": [1, 0]})
    assert points.count() == 1
    retriever = stack.child("retriever")
    retriever.suspend()
    try:
        points.delete("deleted")
        for round_ in range(12):
            points.add_many(NewImage(str(n), vectors={"v": [round_, 1]}) for n in range(1000))
    finally:
        retriever.resume()

    redis = stack.redis()
    assert max(map(redis.xlen, redis.scan_iter("lookalike:*:log", _type="stream"))) < 700
    assert {image.id for image in points.images()} == {str(n) for n in range(1000)}
    assert points.search(vectors={"v": [11, 1]}, vote="plain").hits[0].votes[0].error < 0.01


def test_indexing_again_restores_features_that_a_failover_lost(stack, photos, sample_folder):
    photos.index(sample_folder)
    stack.redis().delete(*content_keys(bytes.fromhex(photos.get("cat.jpg").sha256)))
    photos.update("cat.jpg", {"read": "again"})  # as retrievers do after a failover
    assert [hit.id for hit in photos.search(id="coffee.jpg").hits] == ["astronaut.jpg"]
    with refused("CLASSIFIER_NOT_READY"):
        photos.search(id="cat.jpg")
    assert photos.index(sample_folder).updated == 1
    assert len(photos.search(id="cat.jpg").hits) == 2
