"""An operator's own model under `lookalike up`."""

import io

import pytest
from PIL import Image

from lookalike import NewImage
from tests.onnx_models import write_model
from tests.pictures import picture
from tests.refusals import refused
from tests.stack import Stack, eventually

COLOURS = ("red", "lime", "blue", "black")


def plain(colour):
    Image.new("RGB", (60, 40), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def nearest(photos, colour):
    return photos.search(plain(colour), by=["tiny"]).hits[0].id


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom")
    with Stack(folder, custom_models=write_model(folder / "models")) as stack:
        yield stack


@pytest.fixture(scope="module")
def own_client(own_stack):
    with own_stack.client() as connected:
        yield connected


def test_a_collection_adds_it_and_an_archive_names_it(own_client, client, tmp_path):
    photos = own_client.create_collection("colours")
    photos.add_many(NewImage(colour, plain(colour)) for colour in COLOURS[1:])
    photos.add_feature("tiny")
    photos.add("red", plain("red"))
    assert [nearest(photos, colour) for colour in ("#c01010", "#1010c0")] == ["red", "blue"]
    assert "tiny" in {vote.classifier for vote in photos.search(id="red").hits[0].votes}
    assert all(0 <= hit.score <= 1 for hit in photos.search(id="black", vote="plain").hits)
    with refused("INVALID_REQUEST", "a feature that the server makes"):
        photos.add("mine", plain("red"), vectors={"tiny": [1, 2, 3]})

    photos.export(archive := tmp_path / "archive")
    assert nearest(own_client.import_collection(archive, "copy"), "#10c010") == "lime"
    elsewhere = client.import_collection(archive, "with a custom model")
    assert len(elsewhere.search(id="red", by=["tiny"]).hits) == 3
    with refused("MODEL_CHANGED", "tiny@1-"):
        nearest(elsewhere, "maroon")
    elsewhere.remove_feature("tiny")
    assert elsewhere.search(plain("#fe0000")).hits[0].id == "red"


@pytest.mark.parametrize("role", ["orchestrator", "extractor"])
def test_a_build_survives_a_kill(own_stack, own_client, role):
    photos = own_client.create_collection(role)
    photos.add_many(NewImage(str(n), picture([n, len(role)])) for n in range(100))
    victims = [eventually(lambda: own_stack.child(role))]

    def kill(done, _total):
        if done and victims:
            victims.pop().kill()

    photos.add_feature("tiny", progress=kill)
    missing = {each.name: each.missing for each in own_client.status(role).classifiers}
    assert not victims and missing["tiny"] == 0


def test_a_changed_model_is_built_anew(own_stack, own_client):
    photos = own_client.create_collection("changed")
    photos.add_many(NewImage(colour, plain(colour)) for colour in COLOURS)
    photos.add_feature("tiny")
    write_model(own_stack.folder / "models", scale=-1)
    own_stack.child("extractor").kill()
    with refused("MODEL_CHANGED", "features add tiny"):
        nearest(photos, "maroon")
    photos.add_feature("tiny")
    assert nearest(photos, "maroon") == "red"


def test_up_refuses_a_wrong_model_before_it_starts(tmp_path):
    stack = Stack(tmp_path)
    result = stack.run(
        *stack.arguments, "--custom-models", write_model(tmp_path, scale=0), timeout=120
    )
    assert result.returncode == 1 and "cannot use the model 'tiny'" in result.stderr
    assert "Traceback" not in result.stderr
