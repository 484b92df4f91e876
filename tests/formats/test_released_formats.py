"""What each release stored must open, whole, in this one. Add a folder for each new format.

A folder has Redis's files and an archive of each collection, as that release wrote them.
"""

import shutil
from pathlib import Path

import pytest

from tests.stack import Stack


@pytest.fixture(scope="module", params=["1"])
def stored(request, tmp_path_factory):
    folder, home = Path(__file__).with_name(request.param), tmp_path_factory.mktemp("released")
    shutil.copytree(folder / "redis", home / "data" / "redis")
    with Stack(home) as stack, stack.client() as client:
        for name in ("photos", "points"):
            client.import_collection(folder / f"{name}.lookalike", f"imported {name}")
        yield client


@pytest.mark.parametrize("prefix", ["", "imported "])
def test_images_metadata_maps_and_concepts_are_whole(stored, prefix):
    photos, points = (stored.collection(prefix + name) for name in ("photos", "points"))
    assert photos.get("large").metadata["sku"] == "00123"
    assert photos.thumbnail("large").startswith(b"\xff\xd8")
    assert photos.search(id="large").hits[0].id == "small"
    assert [pair.ids for pair in photos.duplicates().unconfirmed] == [["large", "small"]]
    assert [hit.id for hit in photos.find("told").hits] == ["orange"]

    evens = {str(n) for n in range(0, 40, 2)}
    assert stored.status(points.name).generation == 1
    assert {hit.id for hit in points.search(id="0", limit=19).hits} == evens - {"0"}
    assert {hit.id for hit in points.find("even").hits} == evens
    assert points.teach("even", no="3").yes_count == 2
