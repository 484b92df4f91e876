"""An operator's own model: its recipe, its version, and the checks at start."""

import re

import numpy as np
import pytest

from lookalike_services.core.errors import ServiceError
from lookalike_services.extractor.models import custom
from tests.onnx_models import RECIPE, write_model

ORANGE = np.full((40, 90, 3), (255, 102, 0), np.uint8)


@pytest.fixture
def prepared(tmp_path):
    def prepare(*arguments, folder="models", **options):
        listing = write_model(tmp_path / folder, *arguments, **options)
        return custom.prepare_all(listing, tmp_path / "cache")["tiny"]

    return prepare


def vector(spec, tmp_path, rgb=ORANGE):
    return custom.extract(rgb, spec.version.partition("-")[2], tmp_path / "cache", 1)


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (RECIPE, [1, 0.4, 0]),
        (RECIPE + 'channels = "bgr"', [0, 0.4, 1]),
        (
            RECIPE.replace("0, 0, 0", "0.5, 0.2, 0.1").replace("1, 1, 1", "0.5, 1, 2"),
            [1, 0.2, -0.05],
        ),
    ],
)
def test_the_recipe_decides_the_input(prepared, tmp_path, recipe, expected):
    spec = prepared(recipe)
    assert spec.dimensions == 3
    assert vector(spec, tmp_path) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)


def test_only_a_crop_loses_the_ends(prepared, tmp_path):
    rgb = ORANGE.copy()
    rgb[:, :8] = 0, 0, 255
    assert vector(prepared(), tmp_path, rgb)[2] > 0.05
    assert vector(prepared(RECIPE + 'fit = "crop"'), tmp_path, rgb)[2] == 0


def test_the_version_follows_the_weights_and_the_recipe_but_not_the_place(prepared):
    version = prepared().version
    assert prepared(f"# a remark\n{RECIPE}", folder="moved").version == version
    assert version not in (prepared(scale=2).version, prepared(RECIPE + 'fit = "crop"').version)
    beside = {"save_as_external_data": True, "location": "weights"}
    assert prepared(folder="a", **beside).version != prepared(folder="b", scale=2, **beside).version


def test_a_version_keeps_its_vectors_when_the_file_is_replaced(prepared, tmp_path):
    spec = prepared()
    write_model(tmp_path / "models", scale=-1)
    assert vector(spec, tmp_path)[0] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recipe": "size ="}, "cannot read"),
        ({"recipe": "size = 8"}, 'file = "PATH"'),
        ({"recipe": RECIPE.replace("tiny", "absent")}, "absent.onnx"),
        ({"recipe": RECIPE.replace("tiny.onnx", "models.toml")}, "Error parsing"),
        ({"recipe": RECIPE.replace("std", "stdev")}, "`std`: field required; `stdev`: extra"),
        ({"recipe": RECIPE.replace("1, 1, 1", "1, 0, 1")}, "`std`: input should be greater"),
        ({"recipe": RECIPE.replace("[12, 8]", "224")}, "give [1, 3, 224, 224]"),
        ({"recipe": RECIPE + 'layout = "nhwc"'}, "give [1, 8, 12, 3]"),
        ({"recipe": RECIPE + 'output = "logits"'}, "one of means"),
        ({"scale": 0}, "differ between pictures"),
        ({"scale": np.nan}, "finite"),
        ({"name": "dinov2"}, "not a built-in one"),
        ({"name": "preview"}, "not a built-in one"),
        ({"name": "Shoes"}, "a-z"),
    ],
)
def test_a_mistake_is_named(prepared, options, cause):
    with pytest.raises(ServiceError, match=re.escape(cause)) as raised:
        prepared(**options)
    assert "models.toml" in raised.value.message
