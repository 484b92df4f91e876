"""Vectors from the caller's own model."""

import uuid

import numpy as np
import pytest

from lookalike import NewImage
from lookalike_services.vote.calibration import unit
from tests.pictures import picture
from tests.refusals import refused


def ids(result):
    return [hit.id for hit in result.hits]


@pytest.fixture
def points(client):
    return client.create_collection(uuid.uuid4().hex, profile="vectors")


def add_all(collection, vectors):
    collection.add_many(NewImage(str(n), vectors={"v": each}) for n, each in enumerate(vectors))
    collection.train()


@pytest.mark.parametrize("kind", ["clusters", "noise", "offset", "few dimensions"])
def test_the_default_returns_the_true_nearest(points, kind):
    random = np.random.default_rng(0)
    noise = random.normal(size=(6000, 64))
    vectors = {
        "clusters": noise + 2 * random.normal(size=(40, 64))[random.integers(40, size=6000)],
        "noise": noise,
        "offset": noise + 6,
        "few dimensions": noise[:, :3],
    }[kind]
    add_all(points, vectors[50:])
    similarities = unit(vectors[:50]) @ unit(vectors[50:]).T
    found = [
        len({*map(str, np.argsort(-row)[:10])} & {*ids(points.search(vectors={"v": query}))})
        for query, row in zip(vectors[:50], similarities, strict=True)
    ]
    assert np.mean(found) >= 9.7


def test_reranking_is_done_on_request(points):
    add_all(points, np.random.default_rng(0).normal(size=(300, 8)))
    plain, reranked = (points.search(id="0", vote=vote, limit=50) for vote in ("plain", "reranked"))
    assert points.search(id="0", limit=50) == plain
    assert ids(reranked) != ids(plain)


@pytest.mark.parametrize("size", [3, 4000])
def test_a_misspelt_name_affects_its_own_image_alone(points, size):
    add_all(points, np.random.default_rng(0).normal(size=(size, 8)))
    before = points.search(id="0")
    points.add("odd", vectors={"vv": np.ones(8)})
    assert points.search(id="0").hits == before.hits
    assert points.search(id="odd").hits == []
    with refused("CLASSIFIER_NOT_READY", "v cannot vote: an example has no vector"):
        points.search(id="odd", by=["v"])


def test_an_image_without_the_vector_is_judged_by_its_other_features(client, photos):
    photos.add_many(NewImage(str(n), picture(n), vectors={"mine": [1, n]}) for n in range(5))
    before = photos.search(id="0", vote="plain").hits
    photos.add("twin", picture(0, (192, 128)))
    twin, *others = photos.search(id="0", vote="plain").hits
    assert others == before
    assert twin.id == "twin" and twin.score > 0.99
    assert {vote.classifier: vote.weight for vote in twin.votes}["mine"] == 0
    assert sum(vote.share for vote in twin.votes) == pytest.approx(twin.score)
    assert ids(photos.search(id="twin"))[0] == "0"
    assert "twin" not in ids(photos.search(id="0", by=["mine"]))
    assert {c.name: c.missing for c in client.status(photos.name).classifiers}["mine"] == 1
