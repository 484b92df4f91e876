"""Finds the images in which a picture appears."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from lookalike.v1.metadata_pb2 import Condition
from lookalike.v1.reverse_pb2 import Region, ReverseHit
from lookalike_services.core import limits
from lookalike_services.core.arrays import Floats
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import (
    FACTS,
    QUERY_KEYPOINTS,
    THUMBNAIL,
    preview_field,
)
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, Facts
from lookalike_services.internal.v1.retriever_pb2 import KeypointMatch, MatchKeypointsRequest
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.store import Store
from lookalike_services.store.images import Entry

QUERY_PREVIEW = preview_field(640)
MOST_REJECTED = 16  # candidates, after which the weaker ones are not looked at


class Query(NamedTuple):
    keypoints: bytes
    picture: bytes  # a small JPEG
    facts: Facts


def missing_keypoints(collection: CollectionRecord) -> ServiceError:
    return ServiceError(
        Reason.FEATURE_MISSING,
        f"the collection {collection.name!r} has no keypoints, which find cropped, turned and "
        f"mirrored pictures. Add them with `lookalike features add keypoints --collection "
        f'{collection.name}`, or add_feature("keypoints") in Python',
    )


def query_of(backend: Backend, data: bytes) -> Query:
    [content] = backend.read_outside([original_of(data)], [QUERY_KEYPOINTS, QUERY_PREVIEW, FACTS])
    return Query(content[QUERY_KEYPOINTS], content[QUERY_PREVIEW], Facts.FromString(content[FACTS]))


def candidates_of(
    backend: Backend,
    collection: CollectionRecord,
    keypoints: Sequence[bytes],
    where: Sequence[Condition] = (),
) -> list[list[KeypointMatch]]:
    """For each query's keypoints, the images worth a look, the strongest first."""
    depth = limits.REVERSE_HITS + MOST_REJECTED
    request = MatchKeypointsRequest(
        collection=collection, queries=keypoints, where=where, depth=depth
    )
    return backend.retrievers.match_keypoints(request)


def appearances(
    store: Store, collection: CollectionRecord, query: Query, candidates: Sequence[KeypointMatch]
) -> Iterator[tuple[Entry, ReverseHit]]:
    """The candidates that the pixels bear out, in their order. The hits have no `image` yet."""
    # Here, so that a server on which nobody uses keypoints never loads OpenCV.
    from lookalike_services.orchestrator.reverse.overlay import grey_of, overlay

    picture, rejected = grey_of(query.picture), 0
    for some in batched(candidates, MOST_REJECTED, strict=False):
        by_id = {candidate.id: candidate for candidate in some}
        for entry in store.images.entries(collection, [*by_id], [THUMBNAIL]):
            match, thumbnail = by_id[entry.id], entry.content.get(THUMBNAIL)
            affine = np.array(match.affine, np.float32).reshape(2, 3)
            if thumbnail and (found := overlay(picture, grey_of(thumbnail), affine)):
                hit = ReverseHit(
                    query_region=_region(found.in_query, query.facts),
                    image_region=_region(found.in_image, entry.record.facts),
                    mirrored=found.mirrored,
                    rotation=round(found.rotation, 1),
                    keypoints=match.inliers,
                    strength=match.strength,
                    agreement=found.agreement,
                )
                yield entry, hit
            elif (rejected := rejected + 1) == MOST_REJECTED:
                return


def _region(outline: Floats, facts: Facts) -> Region:
    size = facts.width, facts.height
    pixels = np.rint(outline * max(size)).clip(0, size).astype(int)
    (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
    return Region(left=left, top=top, right=right, bottom=bottom)
