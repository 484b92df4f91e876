"""Long and paged searches, while others write."""

import threading
import uuid

import numpy as np
import pytest

from lookalike import NewImage
from lookalike.v1.search_pb2 import Example, SearchManyRequest, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from tests.refusals import refused

STABLE = [f"{n:04}" for n in range(1500)]


@pytest.fixture(scope="module")
def points(client):
    """Their distance from "query" grows with their ids."""
    made = client.create_collection(uuid.uuid4().hex, profile="vectors")
    made.add("query", vectors={"v": [1, 0]})
    made.add_many(
        NewImage(id, None, {"pair": n // 2}, {"v": [np.cos(1 + n / 999), np.sin(1 + n / 999)]})
        for n, id in enumerate(STABLE)
    )
    made.train()
    return made


def test_one_search_is_one_ranking(points):
    quiet = [hit.id for hit in points.search(id="query", limit=3000).hits]
    assert sorted(quiet) == STABLE
    done = threading.Event()

    def write():
        while not done.is_set():
            points.add_many(NewImage(f"x{n}", vectors={"v": [1, 0]}) for n in range(5))
            points.delete(f"x{n}" for n in range(5))

    (writer := threading.Thread(target=write)).start()
    try:
        for _ in range(5):
            hits = points.search(id="query", limit=3000).hits
            assert [hit.id for hit in hits if hit.id[0] != "x"] == quiet
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(("group_by", "expected"), [("", 1500), ("pair", 750)])
def test_pages_neither_skip_nor_repeat(points, group_by, expected):
    stub = SearchServiceStub(points.connection.channel)
    like = [Example(id="query")]
    request = SearchRequest(collection=points.name, like=like, group_by=group_by, page_size=190)
    hits = []
    for number, page in enumerate(points.connection.pages(stub.Search, request)):
        hits += page.hits
        if number % 2:
            points.delete("near")
        else:
            points.add("near", vectors={"v": [1, 0]})
    points.delete("near")
    ids = [hit.image.id for hit in hits if hit.image.id != "near"]
    assert len(ids) == len(set(ids)) == expected
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)

    request.page_token = "200"
    with refused("INVALID_REQUEST", "page_token"):
        points.connection.call(stub.Search, request)


def test_a_batch_gives_each_search_its_own_answer(points):
    asked = {id: 3 + at for at, id in enumerate(STABLE[::10])}
    searches = [SearchRequest(like=[Example(id=id)], page_size=size) for id, size in asked.items()]
    method = SearchServiceStub(points.connection.channel).SearchMany
    request = SearchManyRequest(collection=points.name, searches=searches)
    results = [
        each for reply in points.connection.stream(method, request) for each in reply.results
    ]
    assert [each.search for each in results] == list(range(len(asked)))
    for result, (id, size) in list(zip(results, asked.items(), strict=True))[::20]:
        alone = points.search(id=id, limit=size)
        assert [hit.image.id for hit in result.hits] == [hit.id for hit in alone.hits]
