"""What worker processes are asked to do. Each task is told how many threads it may use."""

import functools
from collections.abc import Sequence
from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import ModuleType

import cv2
from PIL import Image

from lookalike_services.core.features import (
    FACTS,
    FINGERPRINT,
    SUMMARY,
    THUMBNAIL,
    pack,
    preview_size_of,
)
from lookalike_services.core.fingerprints import DIGESTED_FIELDS, pixel_digest
from lookalike_services.extractor import models, previews
from lookalike_services.extractor.decode.reader import decode
from lookalike_services.extractor.versions import weights_digest
from lookalike_services.extractor.workers import reserve
from lookalike_services.internal.v1.records_pb2 import Facts

# Raise it when some files come to be decoded otherwise.
DECODER = 1

PREVIEWS = {
    THUMBNAIL: previews.thumbnail,
    SUMMARY: previews.summary,
    FINGERPRINT: previews.fingerprint,
}


def extract(data: bytes, fields: Sequence[str], cache: Path, threads: int) -> dict[str, bytes]:
    picture = decode(data, reserve, max(map(preview_size_of, fields), default=0))

    @functools.cache
    def compute(field: str) -> bytes:
        if field == FACTS:
            return Facts(
                size=len(data),
                width=picture.width,
                height=picture.height,
                format=picture.format,
                taken=picture.taken,
                pixel_digest=pixel_digest({each: compute(each) for each in DIGESTED_FIELDS}),
                decoder=DECODER,
            ).SerializeToString()
        if field in PREVIEWS:
            return PREVIEWS[field](picture)
        if size := preview_size_of(field):
            return previews.preview(picture, size)
        return pack(_feature(field, cache, threads).extract(picture))

    return {field: compute(field) for field in fields}


def embed_text(words: str, field: str, cache: Path, threads: int) -> bytes:
    return pack(_feature(field, cache, threads).embed_text(words))


def warm_up(fields: Sequence[str], cache: Path, threads: int) -> None:
    """Loads the compiled loops and the models, so that no caller waits for them."""
    cv2.setNumThreads(1)  # on pictures this small, its threads cost more than they save
    file = BytesIO()
    Image.radial_gradient("L").save(file, "JPEG")
    extract(file.getvalue(), fields, cache, threads)


def _feature(field: str, cache: Path, threads: int) -> ModuleType:
    name, _, version = field.partition("@")
    if name in models.MODELS:
        models.use(name, weights_digest(version), cache, threads)
    return import_module(f"{__package__}.features.{name}")
