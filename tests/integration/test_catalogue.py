"""Collections and images, through the public API."""

import hashlib

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from lookalike import NewImage, Not, Range, Under
from lookalike.v1 import images_pb2, images_pb2_grpc
from lookalike_services.core import limits
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store.keys import COLLECTIONS, content_keys
from tests.pictures import picture
from tests.refusals import refused


def ids(images):
    return [image.id for image in images]


def is_stored(stack, data):
    return stack.redis().exists(*content_keys(hashlib.sha256(data).digest())) > 0


def test_an_image_keeps_its_facts_metadata_and_thumbnail(photos):
    data = picture(1, (600, 400))
    photos.add("cats/{1}.png", data, metadata={"sku": "00123", "price": 9.5, "new": True})

    image = photos.get("cats/{1}.png")
    assert (image.width, image.height, image.format) == (600, 400, "PNG")
    assert image.metadata == {
        "sku": "00123",
        "price": 9.5,
        "new": True,
        "folder": "cats",
        "size": len(data),
    }
    assert photos.thumbnail("cats/{1}.png").startswith(b"\xff\xd8")


def test_metadata_changes_alone_and_survives_new_bytes(photos):
    photos.add("a/b", picture(1), metadata={"folder": "mine", "old": 1})
    photos.update("a/b", {"new": 2}, remove_keys=["old"])
    photos.add("a/b", data := picture(2))
    assert photos.get("a/b").metadata == {"folder": "mine", "new": 2, "size": len(data)}


def test_one_bad_item_fails_alone_and_replaces_nothing(photos):
    photos.add("kept", picture(1))
    report = photos.add_many(
        [
            NewImage("kept", b"not an image"),
            NewImage("good", picture(2)),
            NewImage("empty", b""),
            NewImage("", picture(3)),
            NewImage("wordy", picture(4), {"text": "x" * (limits.METADATA_BYTES + 1)}),
        ]
    )
    assert {failure.id: failure.reason for failure in report.failed} == {
        "kept": "UNREADABLE_IMAGE",
        "empty": "UNREADABLE_IMAGE",
        "": "INVALID_REQUEST",
        "wordy": "LIMIT_EXCEEDED",
    }
    assert ids(photos.images()) == ["good", "kept"]
    assert photos.search(image=picture(1)).hits[0].id == "kept"


def test_unknown_things_are_named(client, photos):
    with refused("COLLECTION_NOT_FOUND", "'nowhere'"):
        client.collection("nowhere").count()
    with refused("COLLECTION_EXISTS"):
        client.create_collection(photos.name)
    with refused("UNKNOWN_PROFILE", "classic"):
        client.create_collection("other", profile="fancy")
    with refused("COLLECTION_EMPTY"):
        photos.search(image=picture(1))
    photos.add("a", picture(1))
    for call in (photos.get, photos.thumbnail, photos.update, lambda id: photos.search(id=id)):
        with refused("IMAGE_NOT_FOUND", "'ghost'"):
            call("ghost")
    with refused("UNKNOWN_CLASSIFIER", "'smell'"):
        photos.search(id="a", by=["smell"])
    with refused("INVALID_REQUEST", "--profile text"):
        photos.search(text="a bus")


def test_content_is_shared_and_freed_with_its_last_user(stack, client, photos):
    data, query = picture(7001), picture(7002)
    other = client.create_collection(f"{photos.name}-other")
    photos.add("a", data)
    photos.add("a", data)
    photos.move("a", "b")
    other.add("c", data)
    photos.search(image=query)
    assert not is_stored(stack, query)

    assert photos.delete(["a", "b"]) == 1
    assert other.search(image=data).hits[0].id == "c"
    client.delete_collection(other.name)
    assert not is_stored(stack, data)


def test_a_move_never_overwrites_another_image(photos):
    photos.add("a", picture(1), metadata={"n": 1})
    photos.add("b", picture(2))
    with refused("ID_TAKEN"):
        photos.move("a", "b")
    photos.move("a", "c")
    photos.move("a", "c")  # as a retry would
    assert ids(photos.images()) == ["b", "c"]
    assert photos.get("c").metadata["n"] == 1


def test_filters_apply_to_list_count_and_search(photos):
    photos.add_many(
        NewImage(f"{folder}/{n}", picture(n), {"price": n, "code": f"{n:03}"})
        for n, folder in enumerate(["2019", "2019/June", "2019b", "2020"])
    )
    for where, expected in [
        ({"price": Range(above=0, at_most=2)}, ["2019/June/1", "2019b/2"]),
        ({"code": {"000", "003"}}, ["2019/0", "2020/3"]),
        ({"folder": Under("2019")}, ["2019/0", "2019/June/1"]),
        ({"folder": Not(Under("2019")), "price": Not(3)}, ["2019b/2"]),
        ({"taken": "2020"}, []),
    ]:
        assert ids(photos.images(where)) == expected
        assert photos.count(where) == len(expected)
        assert sorted(ids(photos.search(image=picture(9), where=where).hits)) == expected
    with refused("WRONG_TYPE", "'price'"):
        photos.count({"price": "1"})
    with refused("WRONG_TYPE", "'code'"):
        photos.search(image=picture(9), where={"code": Range(below=2)})


def test_heavy_pages_reach_a_client_with_stock_limits(client, photos):
    notes = {"notes": "x" * 30_000}
    photos.add_many(NewImage(f"{n:03}", picture(n % 2), notes) for n in range(160))
    assert ids(photos.images()) == [f"{n:03}" for n in range(160)]
    assert len(set(ids(photos.search(id="000", limit=200).hits))) == 159


def test_a_collection_of_a_newer_format_is_refused_by_name(stack, client):
    record = CollectionRecord(format=99, id="0", name="future")
    stack.redis().hset(COLLECTIONS, "future", record.SerializeToString())
    with refused("NEWER_FORMAT", "'future' has format 99"):
        client.collection("future").count()


def test_failures_carry_a_status_code_and_a_reason(stack):
    with grpc.insecure_channel(stack.address) as channel, pytest.raises(grpc.RpcError) as caught:
        images_pb2_grpc.ImageServiceStub(channel).GetImage(
            images_pb2.GetImageRequest(collection="nowhere"),
            metadata=[("authorization", f"Bearer {stack.key}")],
        )
    assert caught.value.code() == grpc.StatusCode.NOT_FOUND
    assert ("lookalike-reason", "COLLECTION_NOT_FOUND") in caught.value.trailing_metadata()


@pytest.mark.parametrize("role", ["orchestrator", "extractor", "retriever", "learner"])
def test_every_service_has_health_and_reflection(stack, role):
    settings = stack.child(role).environ()
    key = stack.key if role == "orchestrator" else settings["LOOKALIKE_INTERNAL_KEY"]

    class WithKey(grpc.StreamStreamClientInterceptor):
        def intercept_stream_stream(self, call, details, requests):
            return call(details._replace(metadata=[("authorization", f"Bearer {key}")]), requests)

    with grpc.insecure_channel(settings["LOOKALIKE_LISTEN"]) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        reflection = ProtoReflectionDescriptorDatabase(grpc.intercept_channel(channel, WithKey()))
        assert health.status == health.SERVING
        package = "lookalike.v1." if role == "orchestrator" else "lookalike_services.internal.v1."
        assert any(name.startswith(package) for name in reflection.get_services())
