"""A collection on an earlier version of a feature keeps working, and upgrades in place."""

import io
import secrets
from copy import deepcopy

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from lookalike_services.core.features import parse_field, ready_specs, set_specs, vector_fields
from lookalike_services.store import Store
from tests.refusals import refused

ENDS = ("cat", "rocket")


def joined(*names):
    parts = [Image.fromarray(getattr(samples, name)()).resize((320, 240)) for name in names]
    Image.fromarray(np.hstack(parts)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def panorama(end):
    """With bytes that no other collection shares."""
    return joined("coffee", "astronaut", "astronaut", end) + secrets.token_bytes(8)


@pytest.fixture
def store(stack):
    return Store(stack.settings())


@pytest.fixture
def old(photos, store):
    """With version 1 of dinov2."""
    photos.set_profile("visual")

    def downgrade(record):
        specs = [*map(deepcopy, record.features)]
        specs[-1].version = specs[-1].version.replace("2-", "1-")
        set_specs(record, specs)

    record = store.collections.update(store.collections.get(photos.name), downgrade)
    assert ready_specs(record)["dinov2"].version.startswith("1-")
    return photos


def vectors(store, photos):
    record = store.collections.get(photos.name)
    field = vector_fields(record)["dinov2"]
    pages = store.images.scan(record, [field])
    return field, {entry.id: entry.content[field] for page in pages for entry in page}


def nearest_panorama(photos, end):
    hits = photos.search(joined(end), by=["dinov2"], vote="plain").hits
    return next(hit.id for hit in hits if hit.id in ENDS)


def test_the_ends_of_a_panorama_count_after_an_upgrade(old, store):
    for end in ENDS:
        old.add(end, panorama(end))
    old.set_preview_size(0)
    old.add("ordinary", joined("immunohistochemistry"))
    old.teach("pets", yes=joined("cat"), no="ordinary")
    old_field, before = vectors(store, old)
    assert before["cat"] == before["rocket"]

    old.add_feature("dinov2")

    field, after = vectors(store, old)
    assert parse_field(field)[1] == "2" and after["ordinary"] == before["ordinary"]
    assert [nearest_panorama(old, end) for end in ENDS] == list(ENDS)
    assert store.content.missing([bytes.fromhex(old.get("cat").sha256)], [old_field]) == [
        [old_field]
    ]
    assert "dinov2" in old.teach("pets", no="rocket").classifiers


def test_the_old_version_votes_until_every_image_has_the_new(old, store):
    old.set_preview_size(0)
    old.add("cat", panorama("cat"))
    with refused("NO_PREVIEW", "'cat'"):
        old.add_feature("dinov2")
    old.add("rocket", panorama("rocket"))
    old.train()
    assert parse_field(vectors(store, old)[0])[1] == "1"
    assert len(old.search(joined("cat"), by=["dinov2"]).hits) == 2

    old.add("cat", panorama("cat"))
    assert [nearest_panorama(old, end) for end in ENDS] == list(ENDS)
