"""Ids in any normal form, and writes that leave nothing behind when they are refused."""

import hashlib
from types import SimpleNamespace
from unicodedata import normalize

import pytest

from lookalike import NewImage
from lookalike.v1 import images_pb2 as pb
from lookalike_services.core.errors import ServiceError
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.ingest.batch import Batch
from lookalike_services.runtime.calls import Call, current_call
from lookalike_services.store.keys import content_keys
from tests.pictures import picture, write_pictures
from tests.refusals import refused

NFC, NFD = (normalize(form, "Málaga/café.png") for form in ("NFC", "NFD"))
MIXED = f"{NFD.split('/')[0]}/{NFC.split('/')[1]}"


@pytest.mark.parametrize(("stored", "typed"), [(NFD, NFC), (NFC, NFD), (MIXED, NFC)])
def test_an_id_is_found_in_any_normal_form(photos, tmp_path, stored, typed):
    photos.index(write_pictures(tmp_path, [stored, "b.png", "c.png"]))
    assert photos.get(typed).path == str(tmp_path / stored)
    assert photos.thumbnail(typed) == photos.thumbnail(stored)
    assert {hit.id for hit in photos.search(id=typed).hits} == {"b.png", "c.png"}
    photos.teach("mine", yes=[typed], no=["b.png"])
    assert {mark.id for mark in photos.concept("mine").marks} == {stored, "b.png"}

    photos.update(typed, {"n": 1})
    photos.add(typed, picture(9))
    assert (photos.count(), photos.get(stored).metadata["n"]) == (3, 1)
    with refused("ID_TAKEN"):
        photos.move("b.png", typed)
    photos.move(stored, typed)
    assert photos.get(stored).id == typed
    assert photos.delete(stored) == 1


def test_two_files_that_differ_only_in_normal_form_stay_apart(photos, tmp_path):
    photos.index(write_pictures(tmp_path, [NFC]))
    photos.index(write_pictures(tmp_path, [NFD], first_seed=1))
    assert [photos.get(each).path for each in (NFC, NFD)] == [str(tmp_path / n) for n in (NFC, NFD)]
    photos.delete(NFD)
    assert [image.id for image in photos.images()] == [NFC]


def supplied(photos):
    return {each.name: each.dimensions for each in photos.info().classifiers if each.supplied}


def test_a_refused_write_registers_no_classifier(photos):
    photos.add("a", picture(0), vectors={"own": [1, 2]})
    report = photos.add_many(
        [
            NewImage("unreadable", b"no picture", vectors={"one": [1]}),
            NewImage("no picture", vectors={"two": [1]}),
            NewImage("wrong size", picture(1), vectors={"three": [1], "own": [1]}),
            NewImage("all zero", picture(1), vectors={"four": [1], "five": [0]}),
        ]
    )
    assert len(report.failed) == 4
    with refused("INVALID_REQUEST", "3 dimensions instead of 2"):
        photos.update("a", vectors={"six": [1], "own": [1, 2, 3]})
    assert supplied(photos) == {"own": 2}


def test_a_name_that_no_image_has_gives_way(client, photos):
    points = client.create_collection(f"{photos.name}-points", profile="vectors")
    ids = [str(number) for number in range(40)]
    points.add_many(NewImage(each, vectors={"own": [1, int(each)]}) for each in ids)
    points.train()
    points.delete(ids)
    points.add("a", vectors={"own": [1, 2, 3]})
    assert [hit.id for hit in points.search(vectors={"own": [1, 2, 3]}).hits] == ["a"]

    points.add("typos", vectors={f"typo{number}": [1] for number in range(15)})
    with refused("LIMIT_EXCEEDED"):
        points.add("b", vectors={"second": [1]})
    points.delete("typos")
    points.add("b", vectors={"second": [1]})
    assert supplied(points) == {"own": 3, "second": 1}


@pytest.mark.parametrize("looks", [0, 1], ids=["while extracting", "before the commit"])
def test_a_cancelled_add_leaves_nothing(stack, photos, looks):
    data, answers = picture(7_654_321), iter([True] * looks)
    batch = Batch(Backend(stack.settings()), photos.name, ["a"])
    call = Call("test", SimpleNamespace(time_remaining=lambda: 60))
    with current_call.set(call), pytest.raises(ServiceError, match="stopped waiting"):
        batch.add([pb.NewImage(id="a", data=data)], lambda: next(answers, False))
    assert photos.count() == 0
    assert not stack.redis().exists(*content_keys(hashlib.sha256(data).digest()))
