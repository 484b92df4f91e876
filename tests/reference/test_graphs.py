"""Checks the graphs against `transformers`. REFERENCE_PYTHON names a Python that has it."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

from lookalike_services.extractor import models
from lookalike_services.extractor.decode.picture import Picture, resize
from lookalike_services.extractor.features import dinov2, siglip
from lookalike_services.extractor.models.dinov2 import CLASS_TOKENS, MEAN_TOKENS
from lookalike_services.vote.calibration import unit
from tests import full_precision

PHOTOS = [resize(photo(), 224, 224) for photo in (samples.astronaut, samples.coffee, samples.cat)]
PICTURES = [Picture(photo, 224, 224, "PNG") for photo in PHOTOS]
TEXTS = ["An astronaut!", "  a cup of café,  on a table", "a cat", "on and " * 50]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    for name in models.MODELS:
        models.use(name, models.prepare(name, None, folder), folder)
    np.savez(
        inputs := folder / "inputs.npz",
        usual_pixels=PHOTOS,
        small_pixels=[dinov2.view(photo) for photo in PHOTOS],
        texts=TEXTS,
        **{f"{name}_revision": model.revision for name, model in models.MODELS.items()},
    )
    script, outputs = Path(__file__).with_name("published.py"), folder / "outputs.npz"
    subprocess.run([os.environ["REFERENCE_PYTHON"], script, inputs, outputs], check=True)
    return np.load(outputs)


def least_cosine(ours, theirs):
    return (unit(np.array(list(ours))) * unit(theirs)).sum(axis=1).min()


@pytest.mark.parametrize(
    ("tower", "output"),
    [(full_precision.dinov2_image, "dinov2"), (full_precision.siglip_image, "siglip_image")],
)
def test_an_image_tower_in_float32_is_the_published_one(published, tower, output):
    assert list(map(tower(), PHOTOS)) == pytest.approx(published[output], abs=2e-3)


def test_the_text_tower_in_float32_is_the_published_one(published):
    vectors = map(full_precision.siglip_text(), published["tokens"])
    assert least_cosine(vectors, published["siglip_text"]) > 0.99999


def test_words_become_the_published_tokens(published):
    assert [siglip.tokenize(text).tolist() for text in TEXTS] == published["tokens"].tolist()


def test_dinov2_in_int8_stays_close(published):
    blocks = published["dinov2_blocks"]  # [block, image, token, dimension]
    expected = sum(share * unit(blocks[n, :, 0]) for n, share in CLASS_TOKENS.items())
    expected += sum(share * unit(blocks[n].mean(axis=1)) for n, share in MEAN_TOKENS.items())
    assert least_cosine(map(dinov2.extract, PICTURES), expected) > 0.99


def test_siglip_in_int8_stays_close(published):
    assert least_cosine(map(siglip.extract, PICTURES), published["siglip_image"]) > 0.99
    assert least_cosine(map(siglip.embed_text, TEXTS), published["siglip_text"]) > 0.99
