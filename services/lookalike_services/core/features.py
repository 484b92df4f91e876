"""A collection's features, and the fields of an image's content that hold them.

A *feature* is a vector made from an image, and a *classifier* is the GHSOM that votes with one.
*Content* is all that was extracted from a file. Each of its fields is named NAME@VERSION, so
versions never mix.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lookalike_services.core.arrays import Floats
from lookalike_services.core.registry import FEATURES, Group, Scaling
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord

FACTS = "facts@1"  # a serialized `Facts`
THUMBNAIL = "thumbnail@1"
SUMMARY = "summary@1"
FINGERPRINT = "fingerprint@1"
PREVIEW = "preview"  # its version is its size

DEFAULT_PREVIEW_SIZE = 1024


def preview_field(size: int) -> str:
    return f"{PREVIEW}@{size}"


def preview_size_of(field: str) -> int:
    """0 for any other field."""
    name, _, version = field.partition("@")
    return int(version) if name == PREVIEW and version.isdecimal() else 0


def is_blob(field: str) -> bool:
    """Whether it is too bulky for Redis's memory."""
    return field == THUMBNAIL or bool(preview_size_of(field))


def vector_fields(collection: CollectionRecord) -> dict[str, str]:
    """The field of each built-in feature."""
    return {name: f"{name}@{version}" for name, version in sorted(collection.versions.items())}


class Feature(NamedTuple):
    """One kind of vector that a collection keeps of each image."""

    name: str
    field: str | None  # None if callers supply them
    group: Group
    dimensions: int
    scaling: Scaling


def features_of(collection: CollectionRecord) -> dict[str, Feature]:
    fields = vector_fields(collection)
    built_in = [
        Feature(name, fields[name], each.group, each.dimensions, each.scaling)
        for name, each in FEATURES.items()
        if name in fields
    ]
    supplied = [
        Feature(name, None, "meaning", dimensions, "none")
        for name, dimensions in sorted(collection.supplied.items())
    ]
    return {feature.name: feature for feature in built_in + supplied}


def fields_of(collection: CollectionRecord, image: ImageRecord) -> list[str]:
    """All the content that one of the collection's images needs."""
    preview = [preview_field(image.preview_size)] if image.preview_size else []
    return [FACTS, THUMBNAIL, SUMMARY, FINGERPRINT, *preview, *vector_fields(collection).values()]


def example_features(collection: CollectionRecord) -> dict[str, Feature]:
    """Those that concepts learn from: all but the built-in ones of no weight."""
    features = features_of(collection).items()
    return {name: each for name, each in features if not each.field or FEATURES[name].weight}


def example_fields(collection: CollectionRecord) -> list[str]:
    """The content that a concept keeps of each example."""
    return [SUMMARY, *(each.field for each in example_features(collection).values() if each.field)]


def pack(vector: ArrayLike) -> bytes:
    return np.asarray(vector, "<f2").tobytes()


def unpack(vectors: list[bytes], dimensions: int) -> Floats:
    """Returns (len(vectors), dimensions)."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(-1, dimensions).astype(np.float32)
