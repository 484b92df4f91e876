import json
import os
import pty
import random
import uuid

import pytest
import skimage.data
from PIL import Image, ImageOps

from lookalike import LookalikeError, NewImage
from tests import edits
from tests.edits import jpeg
from tests.pictures import picture

NAMES = "astronaut", "cat", "coffee", "rocket", "camera", "coins"
PHOTOS = {name: Image.fromarray(getattr(skimage.data, name)()).convert("RGB") for name in NAMES}
EDITS = edits.edits([PHOTOS[name] for name in NAMES[3:]])


def collection_of(client, pictures):
    photos = client.create_collection(f"reverse-{uuid.uuid4().hex}", profile="classic")
    photos.add_many(NewImage(id, jpeg(each), {"name": id}) for id, each in pictures.items())
    photos.add_feature("keypoints")
    return photos


def ids(photos, image, **options):
    return [hit.id for hit in photos.reverse_search(jpeg(image), **options).hits]


@pytest.fixture(scope="module")
def originals(client):
    """Among enough others that a vocabulary is trained."""
    photos = collection_of(client, {name: PHOTOS[name] for name in NAMES[:3]})
    photos.add_many(NewImage(f"{seed}.png", picture(seed)) for seed in range(32))
    photos.train()
    return photos


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_finds_its_original_alone(originals, kind):
    assert ids(originals, EDITS[kind](PHOTOS["astronaut"], random.Random(2))) == ["astronaut"]


def test_an_original_finds_its_edits(client):
    made = {kind: edit(PHOTOS["astronaut"], random.Random(2)) for kind, edit in EDITS.items()}
    photos = collection_of(client, made | {"cat": PHOTOS["cat"]})
    found = ids(photos, PHOTOS["astronaut"])
    assert set(found) == set(EDITS)
    first = photos.reverse_search(jpeg(PHOTOS["astronaut"]), limit=3)
    assert first.more and [hit.id for hit in first.hits] == found[:3]


def test_a_stranger_or_a_blank_finds_nothing(originals):
    for size in (300, 200), (1, 1), (3000, 2):
        assert ids(originals, Image.new("RGB", size, "teal")) == []
    assert ids(originals, PHOTOS["rocket"]) == []


@pytest.mark.parametrize(("mirrored", "rotation"), [(False, 0), (False, 90), (True, -90)])
def test_a_hit_tells_where_and_how_the_query_lies(originals, mirrored, rotation):
    part = PHOTOS["astronaut"].crop((100, 40, 400, 300)).rotate(rotation, expand=True)
    query = Image.new("RGB", (500, 400), "grey")
    query.paste(ImageOps.mirror(part) if mirrored else part, (150, 50))
    [hit] = originals.reverse_search(jpeg(query)).hits
    assert (hit.mirrored, hit.rotation) == (mirrored, pytest.approx(rotation, abs=1))
    assert hit.image_region == pytest.approx((100, 40, 400, 300), abs=20)
    assert hit.query_region == pytest.approx((150, 50, 150 + part.width, 50 + part.height), abs=20)
    assert hit.keypoints > hit.strength > 1 and hit.metadata["name"] == "astronaut"


@pytest.mark.parametrize("kind", edits.shared_decorations())
def test_what_different_pictures_share_is_no_match(client, kind):
    decorate = edits.shared_decorations()[kind]
    decorated = {name: decorate(PHOTOS[name].resize((400, 300))) for name in NAMES[:3]}
    photos = collection_of(client, decorated)
    assert ids(photos, decorate(PHOTOS["rocket"].resize((400, 300)))) == []
    assert ids(photos, decorated["cat"]) == ids(photos, PHOTOS["cat"].resize((400, 300))) == ["cat"]


def test_pages_of_one_layout_are_no_match(client):
    pages = {str(seed): edits.page(random.Random(seed)) for seed in range(3)}
    assert ids(collection_of(client, pages), pages["1"].resize((465, 660))) == ["1"]


def test_it_follows_writes_from_the_first_image_and_obeys_filters(client):
    photos, query = collection_of(client, {}), ImageOps.mirror(PHOTOS["coffee"])
    assert ids(photos, query) == []
    photos.add("a", jpeg(PHOTOS["coffee"]), {"shop": "oslo"})
    assert ids(photos, query) == ["a"]
    photos.add("b", jpeg(PHOTOS["coffee"]), {"shop": "bergen"})
    assert ids(photos, query) == ["a", "b"]
    assert ids(photos, query, where={"shop": "bergen"}) == ["b"]
    photos.update("a", {"shop": "bergen"})
    photos.move("b", "c")
    assert ids(photos, query, where={"shop": "bergen"}) == ["a", "c"]
    photos.add("a", jpeg(PHOTOS["cat"]))
    photos.delete("c")
    assert (ids(photos, query), ids(photos, PHOTOS["cat"])) == ([], ["a"])
    with pytest.raises(LookalikeError, match="shpo"):
        ids(photos, query, where={"shpo": "oslo"})


def test_an_archive_carries_the_keypoints(client, originals, tmp_path):
    originals.export(tmp_path / "photos.lookalike")
    copy = client.import_collection(tmp_path / "photos.lookalike", f"copy-{uuid.uuid4().hex}")
    query = jpeg(ImageOps.mirror(PHOTOS["cat"]))
    assert copy.reverse_search(query).hits == originals.reverse_search(query).hits != []


def test_the_command_offers_the_feature_that_it_lacks(stack, photos, sample_folder):
    photos.index(sample_folder)
    command = "reverse", sample_folder / "cat.jpg", "--collection", photos.name
    refused = stack.run(*command, input="")
    assert refused.returncode == 1
    assert f"lookalike features add keypoints --collection {photos.name}" in refused.stderr

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    table = stack.run(*command, stdin=terminal).stdout
    os.close(keyboard)
    os.close(terminal)
    assert "image_region" in table and "cat.jpg" in table and "coffee.jpg" not in table

    photos.remove_feature("keypoints")
    [hit] = json.loads(stack.run(*command, "--yes", "--json").stdout)["hits"]
    assert (hit["id"], hit["mirrored"]) == ("cat.jpg", False)


def test_duplicates_lists_verified_edits_as_not_safe_to_delete(client, originals):
    leaked = {
        "flipped": ImageOps.mirror(PHOTOS["cat"]),
        "cropped": PHOTOS["astronaut"].crop((100, 40, 400, 300)),
        "turned": PHOTOS["astronaut"].rotate(90),
    }
    test = collection_of(client, leaked | {"rocket": PHOTOS["rocket"]})
    assert test.duplicates(against=originals.name) == []
    found = test.duplicates(against=originals.name, edited=True)
    assert {frozenset(group.ids): group.members[1].reason for group in found} == {
        frozenset({"cat", "flipped"}): "mirrored",
        frozenset({"astronaut", "cropped"}): "they share only a part",
        frozenset({"astronaut", "turned"}): "turned",
    }
    assert {group.members[1].kind for group in found} == {"edited"} and not found.removable

    [within] = test.duplicates(edited=True)
    assert within.ids == ["turned", "cropped"]
    [of_image] = test.duplicates(jpeg(PHOTOS["cat"]), edited=True)
    assert [(each.id, each.kind) for each in of_image.members] == [("flipped", "edited")]
    test.mark_not_duplicates("turned", "cropped")
    assert test.duplicates(edited=True) == []

    test.remove_feature("keypoints")
    with pytest.warns(UserWarning, match=f"features add keypoints --collection {test.name}"):
        assert originals.duplicates(against=test.name, edited=True) == []
