"""Adding and removing features in place. Model-free features stand for all."""

import json
import secrets

import pytest

from lookalike import NewImage
from lookalike.v1 import collections_pb2 as pb
from lookalike.v1.collections_pb2_grpc import CollectionServiceStub
from lookalike_services.store import Store
from tests.integration.test_archive import archive_of, entries_of
from tests.pictures import picture
from tests.refusals import refused

NAME = "hsv_joint"


def states(photos, name=NAME):
    return [pb.FeatureSpec.State.Name(s.state) for s in photos.info().features if s.name == name]


def voters(photos, **query):
    return {vote.classifier for vote in photos.search(**query or {"id": "0"}).hits[0].votes}


def outdated(photos):
    return [image.id for image in photos._list() if image.outdated]


def fill(photos, count):
    """With bytes that no other collection shares."""
    files = {str(n): picture(secrets.randbits(60)) for n in range(count)}
    photos.add_many(NewImage(id, data) for id, data in files.items())
    return files


@pytest.fixture(scope="module")
def store(stack):
    return Store(stack.settings())


def holders(store, photos, field=f"{NAME}@1"):
    pages = store.images.scan(store.collections.get(photos.name), [field])
    return {entry.id for page in pages for entry in page if entry.content}


def test_a_feature_is_removed_and_built_again_from_previews(photos, store):
    files = fill(photos, 40)
    for _ in range(2):
        photos.remove_feature(NAME)
    assert not states(photos) and not holders(store, photos)
    assert NAME not in voters(photos)

    steps = []
    for _ in range(2):
        photos.add_feature(NAME, progress=lambda *step: steps.append(step))
    assert steps[0] < steps[-1] == (40, 40)
    assert states(photos) == ["STATE_READY"] and holders(store, photos) == set(files)
    assert photos.search(picture_of := files["7"], by=[NAME]).hits[0].id == "7"
    assert NAME in voters(photos, image=picture_of)
    assert not outdated(photos)


def test_removal_leaves_another_collections_vectors(client, photos, store):
    other = client.create_collection(f"other {photos.name}", "classic")
    other.add("same", fill(photos, 2)["0"])
    photos.remove_feature(NAME)
    assert holders(store, other) == {"same"}


def test_a_feature_that_equal_bytes_had_elsewhere_outlives_them(client, photos, store):
    other = client.create_collection(f"other {photos.name}", "classic")
    photos.remove_feature(NAME)
    other.add("same", fill(photos, 1)["0"])
    photos.set_profile("classic")
    client.delete_collection(other.name)
    assert states(photos) == ["STATE_READY"] and holders(store, photos) == {"0"}


def test_a_feature_waits_for_images_with_no_preview(photos):
    photos.remove_feature(NAME)
    files = fill(photos, 3)
    photos.set_preview_size(0)
    photos.add("bare", bare := picture(secrets.randbits(60)))
    photos.set_preview_size(1024)
    with refused("NO_PREVIEW", "for 1 of the images, such as 'bare'"):
        photos.add_feature(NAME)
    assert states(photos) == ["STATE_BUILDING"]
    assert NAME not in voters(photos, image=files["0"])
    assert NAME not in photos.teach("some", "0", "1").classifiers
    with refused("CLASSIFIER_NOT_READY", f"features add {NAME}"):
        photos.search(id="0", by=[NAME])

    photos.add("bare", bare)
    assert NAME in voters(photos)


@pytest.mark.parametrize("preview_size", [0, 1024])
def test_updating_the_profile_and_indexing_ends_with_a_vote(photos, sample_folder, preview_size):
    """As the first release's SDK does it. The upload is never sent again."""
    photos.set_preview_size(preview_size)
    photos.remove_feature(NAME)
    photos.index(sample_folder)
    fill(photos, 1)
    method = CollectionServiceStub(photos.connection.channel).UpdateCollection
    request = pb.UpdateCollectionRequest(collection=photos.name, profile="classic")
    photos.connection.call(method, request)
    assert len(outdated(photos)) == 4

    photos.index(sample_folder)
    assert NAME in voters(photos, id="cat.jpg")
    assert outdated(photos) == ([] if preview_size else ["0"])


def test_an_abandoned_build_resumes_among_writes(photos, store):
    photos.remove_feature(NAME)
    fill(photos, 120)

    def give_up(done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.add_feature(NAME, progress=give_up)
    writes = iter(range(0, 60, 3))

    def write(*_):
        if (n := next(writes, None)) is not None:
            photos.move(str(n), f"moved {n}")
            photos.add(str(n + 1), picture(secrets.randbits(60)))
            photos.delete(str(n + 2))
            assert photos.search(id="119").hits

    photos.add_feature(NAME, progress=write)
    assert states(photos) == ["STATE_READY"]
    assert holders(store, photos) == {image.id for image in photos.images()}


def test_an_archive_carries_the_features(client, photos, tmp_path):
    photos.remove_feature(NAME)
    photos.add("a", picture(1), vectors={"mine": [1, 2]})
    photos.export(tmp_path / "archive")
    copy = client.import_collection(tmp_path / "archive", f"copy {photos.name}")
    assert copy.info().features == photos.info().features
    copy.add_feature(NAME)
    assert states(copy) == ["STATE_READY"]


@pytest.mark.parametrize(
    "change",
    [{"dimensions": 5}, {"version": "1 facts@1"}, {"state": 0}, {"name": "summary", "source": 2}],
)
def test_an_archive_with_a_senseless_feature_is_refused(client, photos, tmp_path, change):
    photos.export(file := tmp_path / "archive")
    entries = entries_of(file)
    for key, value in change.items():
        setattr(entries[0].header.features[0], key, value)
    file.write_bytes(archive_of(entries))
    with refused("INVALID_ARCHIVE", "header"):
        client.import_collection(file, "senseless")


def test_names_that_cannot_be_changed_are_refused(photos):
    photos.add("a", picture(1), vectors={"mine": [1, 2]})
    for change in (photos.add_feature, photos.remove_feature):
        with refused("UNKNOWN_CLASSIFIER", "this server has rgb32"):
            change("../smell")
    with refused("INVALID_REQUEST", "could not be built again"):
        photos.remove_feature("mine")


def test_the_command_line_changes_and_lists_features(stack, photos):
    def features(*words):
        return json.loads(stack.run("features", *words, "-c", photos.name, "--json").stdout)

    assert features("remove", "hu") == {"removed": "hu"} and not states(photos, "hu")
    assert features("add", "hu") == {"added": "hu"}
    row = {"name": "hu", "version": "1", "dimensions": 7, "source": "built-in", "state": "ready"}
    assert row in features("list")["features"]
