"""Searches, through the public API."""

import uuid

import numpy as np
import pytest

from lookalike import NewImage
from lookalike_services.core.registry import PAPER
from tests.pictures import picture
from tests.refusals import refused
from tests.stack import eventually


def ids(result):
    return [hit.id for hit in result.hits]


@pytest.fixture(scope="module")
def shop(client):
    """300 pictures of 60 products, with trained maps. Tests only read it."""
    collection = client.create_collection("shop")
    collection.add_many(NewImage(f"{n:03}", picture(n), {"product": n // 5}) for n in range(300))
    collection.train()
    return collection


@pytest.fixture
def vectors(client):
    return client.create_collection(uuid.uuid4().hex, profile="vectors")


def test_an_image_is_found_as_soon_as_it_is_added_and_gone_once_deleted(photos):
    for n in range(3):
        photos.add(str(n), picture(n))
        assert ids(photos.search(image=picture(n)))[0] == str(n)
    assert sorted(ids(photos.search(id="0"))) == ["1", "2"]
    photos.delete("1")
    assert ids(photos.search(id="0")) == ["2"]


def test_a_copy_ranks_first(shop):
    for n in range(0, 300, 30):
        assert ids(shop.search(image=picture(n)))[0] == f"{n:03}"
        assert ids(shop.search(image=picture(n, (192, 128), "JPEG", quality=90)))[0] == f"{n:03}"


def test_an_outside_image_is_ranked_as_a_stored_one(shop):
    inside = shop.search(id="007", vote="plain")
    outside = shop.search(image=picture(7), vote="plain", limit=11)
    assert ids(outside) == ["007", *ids(inside)]


@pytest.mark.parametrize("vote", ["default", "plain", "paper"])
def test_a_short_list_starts_a_longer_one_and_scores_never_rise(shop, vote):
    whole = shop.search(id="001", vote=vote, limit=1000)
    for limit in (1, 10, 210):
        assert ids(shop.search(id="001", vote=vote, limit=limit)) == ids(whole)[:limit]
    scores = [hit.score for hit in whole.hits]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == 299 or vote == "paper"


def test_the_papers_score_is_equation_1_over_the_votes_shown(shop):
    hits = shop.search(id="001", vote="paper", limit=50).hits
    for hit in hits:
        assert sorted(vote.classifier for vote in hit.votes) == sorted(PAPER)
        terms = [(1 - vote.error) * vote.layer / vote.layers for vote in hit.votes]
        assert [vote.share for vote in hit.votes] == pytest.approx(terms, abs=1e-6)
        assert hit.score == pytest.approx(sum(terms), abs=1e-5)
    assert any(vote.layer == 0 for hit in hits for vote in hit.votes)


def test_by_chooses_the_voters_and_their_weights(shop):
    votes = shop.search(id="001", by={"lbp": 3, "hu": 1}).hits[0].votes
    assert {vote.classifier: vote.weight for vote in votes} == {"lbp": 0.75, "hu": 0.25}
    colours = {each.name for each in shop.info().classifiers if each.group == "colour"}
    assert {
        vote.classifier for vote in shop.search(id="001", by=["colour"]).hits[0].votes
    } <= colours
    assert shop.search(id="001", by=["color"]) == shop.search(id="001", by=["colour"])


def test_group_by_gives_one_hit_for_each_other_product(shop):
    hits = shop.search(id="001", group_by="product", limit=100).hits
    assert sorted(hit.metadata["product"] for hit in hits) == list(range(1, 60))


def test_maps_lead_down_to_every_image_once(shop):
    top = shop.map("lbp")

    def images_in(units):
        for unit in units:
            below = list(
                images_in(shop.map("lbp", unit.child_map, top.generation).units)
                if unit.HasField("child_map")
                else (image.id for image in shop.unit_images("lbp", unit.number, top.generation))
            )
            assert len(below) == unit.image_count
            assert not below or unit.typical_id in below
            yield from below

    assert sorted(images_in(top.units)) == [f"{n:03}" for n in range(300)]
    with refused("MAP_RETRAINED"):
        shop.map("lbp", 1, top.generation - 1)


def test_negative_examples_push_results_away(vectors):
    for name, vector in {"east": [1, 1, 0], "west": [1, -1, 0], "query": [1, 0, 0]}.items():
        vectors.add(name, vectors={"v": vector})
    assert ids(vectors.search(id="query", unlike=[{"v": [0, 1, 0]}])) == ["west", "east"]
    assert ids(vectors.search(id="query", unlike=[{"v": [0, -1, 0]}])) == ["east", "west"]
    with refused("INVALID_REQUEST", "2 dimensions instead of 3"):
        vectors.add("flat", vectors={"v": [1, 2]})
    with refused("INVALID_REQUEST", "finite"):
        vectors.add("broken", vectors={"v": [1, 2, float("nan")]})


def test_rare_filters_and_identical_images_still_fill_the_list(client, vectors):
    points = np.random.default_rng(0).normal(size=(4000, 8))
    points[2000:] = points[2000]
    vectors.add_many(
        NewImage(f"{n:04}", None, {"rare": n % 400 == 1}, {"v": point})
        for n, point in enumerate(points)
    )
    eventually(lambda: client.status(vectors.name).generation)  # with nobody asking for it
    vectors.train()

    assert len(vectors.search(id="0000", where={"rare": True}, limit=20).hits) == 10
    first = ids(vectors.search(id="2000", limit=5))
    assert len(first) == 5
    assert ["2000", *first] == sorted(["2000", *first])
    assert set(ids(vectors.search(id="2000", limit=1999))) == {str(n) for n in range(2001, 4000)}
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    nearest = {f"{n:04}" for n in np.argsort(-units @ units[5])[1:11]}
    assert len(nearest & set(ids(vectors.search(id="0005", vote="plain")))) >= 9


@pytest.mark.parametrize(("name", "floor"), [("msrc_v2", 0.30), ("corel1k", 0.64)])
def test_the_papers_best_combination_beats_every_single_classifier(photos, data, name, floor):
    photos.index(data / name)
    queries = [image.id for image in photos.images()][::3]

    def precision(by):
        found = [
            (query, ids(photos.search(id=query, vote="paper", by=by, limit=5))) for query in queries
        ]
        right = sum(
            hit.split("/")[0] == query.split("/")[0] for query, hits in found for hit in hits
        )
        return right / (5 * len(queries))

    combined = precision(["hsv16", "rgb32", "lbp", "wavelet"])
    assert combined >= floor
    assert all(combined > precision([single]) for single in PAPER)
