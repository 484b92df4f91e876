"""The operator's own ONNX image models: how they are described, checked and run.

Each is copied into the cache under a digest of its files and its recipe. Workers run that copy,
so a file that is replaced under a running server cannot mix other vectors into a version.
"""

import re
import shutil
import tempfile
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator

from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.core import limits
from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import OTHER_CONTENT
from lookalike_services.core.registry import FEATURE_NAME, FEATURES, GROUPS
from lookalike_services.extractor.models.download import digest_of
from lookalike_services.extractor.models.inference import session

VERSION = 1  # raise it when the same recipe comes to give other vectors
GRAPH, RECIPE = "lookalike-model.onnx", "lookalike-recipe.json"

_Side = Annotated[int, Field(ge=1, le=limits.PREVIEW_SIZES[-1])]
_Spread = Annotated[FiniteFloat, Field(gt=0)]


class Recipe(BaseModel):
    """How a picture becomes a model's input, and its output a vector."""

    model_config = ConfigDict(extra="forbid")

    size: tuple[_Side, _Side]  # width and height
    # Of each channel, on a scale of 0 to 1. No default, since wrong ones would go unnoticed.
    mean: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    std: tuple[_Spread, _Spread, _Spread]
    fit: Literal["squeeze", "crop"] = "squeeze"
    channels: Literal["rgb", "bgr"] = "rgb"
    layout: Literal["nchw", "nhwc"] = "nchw"
    output: str | None = None
    pooling: Literal["first", "mean"] | None = None  # of an output with a vector for each token

    @field_validator("size", mode="before")
    @classmethod
    def _square(cls, size: object) -> object:
        return (size, size) if isinstance(size, int) else size


def prepare_all(listing: Path, cache: Path) -> dict[str, FeatureSpec]:
    """Checks each model in the operator's TOML file by running it."""
    try:
        tables = tomllib.loads(listing.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ServiceError(Reason.MODEL_UNAVAILABLE, f"cannot read {listing}: {error}") from None
    specs = {}
    for name, table in tables.items():
        try:
            specs[name] = _prepare(name, table, listing.parent, cache)
        except Exception as error:  # onnx and its runtime each have their own
            message = f"cannot use the model {name!r} in {listing}: {_cause(error)}"
            raise ServiceError(Reason.MODEL_UNAVAILABLE, message) from None
    return specs


def extract(rgb: Pixels, digest: str, cache: Path, threads: int) -> Floats:
    """A unit vector, unless the model gives only zeros."""
    folder = _folder(digest, cache)
    vector = _run(session(folder / GRAPH, threads), _recipe(folder), rgb)
    if not np.isfinite(vector).all():
        message = "a custom model gives numbers that are not finite for this picture"
        raise ServiceError(Reason.UNREADABLE_IMAGE, message)
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)


def _prepare(name: str, table: object, base: Path, cache: Path) -> FeatureSpec:
    if not isinstance(table, dict) or not isinstance(table.get("file"), str):
        raise ValueError('each model needs a heading [NAME], and below it file = "PATH"')
    if name in {*FEATURES, *GROUPS, *OTHER_CONTENT} or not re.fullmatch(FEATURE_NAME, name):
        raise ValueError("a name has 1 to 64 of a-z, 0-9 and _, and is not a built-in one")
    graph = base / Path(table.pop("file")).expanduser()
    recipe = Recipe.model_validate(table)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as temporary:
        (draft := Path(temporary) / "draft").mkdir()
        digest = digest_of(_copy(graph, recipe, draft))
        dimensions = _check(session.__wrapped__(draft / GRAPH, 1), recipe)
        with FileLock(cache / "custom.lock"):
            if not _folder(digest, cache).is_dir():
                draft.rename(_folder(digest, cache))
    version, source = f"{VERSION}-{digest}", FeatureSpec.SOURCE_CUSTOM
    return FeatureSpec(name=name, version=version, dimensions=dimensions, source=source)


def _copy(graph: Path, recipe: Recipe, folder: Path) -> list[Path]:
    """With the files beside the graph that hold its weights. Returns the copies."""
    import onnx  # slow to import, and seldom needed

    (folder / RECIPE).write_text(recipe.model_dump_json(exclude_defaults=True))
    shutil.copyfile(graph, folder / GRAPH)
    tensors = onnx.load(folder / GRAPH, load_external_data=False).graph.initializer
    beside = sorted(
        {e.value for each in tensors for e in each.external_data if e.key == "location"}
    )
    for file in beside:
        if not (folder / file).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"its weights must lie in its own folder, unlike {file}")
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(graph.parent / file, folder / file)
    return [folder / file for file in (RECIPE, GRAPH, *beside)]


def _check(model: Any, recipe: Recipe) -> int:
    """Returns the dimensions of its vectors."""
    inputs, outputs = model.get_inputs(), [each.name for each in model.get_outputs()]
    if [each.type for each in inputs] != ["tensor(float)"]:
        found = ", ".join(f"{each.name} ({each.type})" for each in inputs)
        raise ValueError(f"it must take one input of float32, and takes {found}")
    if recipe.output not in outputs and (recipe.output or len(outputs) > 1):
        raise ValueError(f"`output` must be one of {', '.join(outputs)}")
    probes = np.random.default_rng(0).integers(0, 256, (2, 2, 2, 3), np.uint8)
    given, taken = list(_input(recipe, probes[0]).shape), inputs[0].shape
    if any(isinstance(t, int) and t != g for t, g in zip(taken, given, strict=False)):
        raise ValueError(f"it takes the shape {taken}, but `size` and `layout` give {given}")
    one, other = (_run(model, recipe, probe) for probe in probes)
    if not 0 < len(one) <= limits.VECTOR_DIMENSIONS:
        raise ValueError(
            f"it gives {len(one):,} dimensions, of at most {limits.VECTOR_DIMENSIONS:,}"
        )
    if not np.isfinite([one, other]).all() or np.array_equal(one, other):
        raise ValueError("its output must be finite, and differ between pictures")
    return len(one)


def _run(model: Any, recipe: Recipe, rgb: Pixels) -> NDArray[np.float64]:
    outputs = [recipe.output] if recipe.output else None
    (output,) = model.run(outputs, {model.get_inputs()[0].name: _input(recipe, rgb)})
    vectors = np.atleast_1d(np.asarray(output, np.float64).squeeze())
    if vectors.ndim == 2 and recipe.pooling:
        vectors = vectors[0] if recipe.pooling == "first" else vectors.mean(axis=0)
    if vectors.ndim > 1:
        shape = list(output.shape)
        raise ValueError(f"its output of shape {shape} is no vector; set `output` or `pooling`")
    return vectors


def _input(recipe: Recipe, rgb: Pixels) -> Floats:
    fit = ImageOps.fit if recipe.fit == "crop" else Image.Image.resize
    pixels = np.asarray(fit(Image.fromarray(rgb), recipe.size, Image.Resampling.BICUBIC)) / 255
    if recipe.channels == "bgr":
        pixels = pixels[..., ::-1]
    batch = ((pixels - recipe.mean) / recipe.std)[None]
    axes = (0, 3, 1, 2) if recipe.layout == "nchw" else (0, 1, 2, 3)
    return np.ascontiguousarray(batch.transpose(axes), np.float32)


@cache
def _recipe(folder: Path) -> Recipe:
    return Recipe.model_validate_json((folder / RECIPE).read_text())


def _folder(digest: str, cache: Path) -> Path:
    return cache / f"custom-{digest}"


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return "; ".join(f"`{each['loc'][0]}`: {each['msg'].lower()}" for each in error.errors())
    return str(error)
