"""The profiles that need a model, and moving to them."""

import io

import pytest
from PIL import Image
from skimage import data as samples

from tests.refusals import refused


def voters(photos):
    return {vote.classifier for vote in photos.search(id="cat.jpg").hits[0].votes}


def test_without_previews_a_richer_profile_waits_for_the_files(client, photos, sample_folder):
    photos.set_preview_size(0)
    photos.index(sample_folder)
    photos.update("cat.jpg", {"pet": True})
    photos.teach("cats", "cat.jpg", "coffee.jpg")
    with pytest.warns(UserWarning, match="no preview.* 3 of the images"):
        photos.set_profile("visual")
    left = {each.name: each.missing for each in client.status(photos.name).classifiers}
    assert (left["dinov2"], left["lbp"]) == (3, 0)
    assert "dinov2" not in voters(photos)

    assert photos.index(sample_folder).updated == 3
    assert "dinov2" in voters(photos)
    assert photos.get("cat.jpg").metadata["pet"]
    assert [hit.id for hit in photos.find("cats").hits] == ["cat.jpg"]
    assert "dinov2" in photos.teach("cats", no="astronaut.jpg").classifiers
    with refused("INVALID_REQUEST", "richer"):
        photos.set_profile("classic")

    Image.fromarray(samples.cat()[40:, 90:]).convert("L").save(grey := io.BytesIO(), "PNG")
    assert photos.search(grey.getvalue()).hits[0].id == "cat.jpg"
