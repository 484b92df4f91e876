"""The fields of an image's content. Each is named NAME@VERSION, so versions never mix."""

import numpy as np
from numpy.typing import ArrayLike

from lookalike.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.arrays import Floats

FACTS = "facts@1"  # a serialized `Facts`
THUMBNAIL = "thumbnail@1"
SUMMARY = "summary@1"
FINGERPRINT = "fingerprint@1"


def vector_fields(collection: CollectionRecord) -> dict[str, str]:
    """The field of each built-in classifier."""
    return {name: f"{name}@{version}" for name, version in sorted(collection.versions.items())}


def all_fields(collection: CollectionRecord) -> list[str]:
    return [FACTS, THUMBNAIL, SUMMARY, FINGERPRINT, *vector_fields(collection).values()]


def pack(vector: ArrayLike) -> bytes:
    return np.asarray(vector, "<f2").tobytes()


def unpack(vectors: list[bytes], dimensions: int) -> Floats:
    """Returns (len(vectors), dimensions)."""
    return np.frombuffer(b"".join(vectors), "<f2").reshape(-1, dimensions).astype(np.float32)
