"""Finding where a picture appears, whole or in part, however it was edited."""

from dataclasses import dataclass
from typing import NamedTuple

from lookalike.connection import Scope
from lookalike.errors import LookalikeError
from lookalike.files import ImageSource, read_file
from lookalike.images import Image
from lookalike.v1 import reverse_pb2 as pb
from lookalike.v1.reverse_pb2_grpc import ReverseSearchServiceStub
from lookalike.values import Where, to_conditions

MOST_HITS = 100


class Region(NamedTuple):
    """In pixels of the original as it is displayed, as Pillow's `crop` takes them."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class ReverseHit(Image):
    """An image that shows in `image_region` what the query shows in `query_region`.

    To lay the query on it, flip it if `mirrored`, and turn it clockwise by `rotation` degrees.
    `strength` counts the matching `keypoints`, each up to 1 by how alike and how rare it is.
    `agreement` is the share of the detail that is the same where the two overlap.
    """

    query_region: Region
    image_region: Region
    mirrored: bool
    rotation: float
    keypoints: int
    strength: float
    agreement: float


@dataclass(frozen=True)
class ReverseResult:
    """The strongest come first. `more` tells whether the limit cut the list short."""

    hits: list[ReverseHit]
    more: bool


class ReverseCalls(Scope):
    def reverse_search(
        self, image: ImageSource, *, where: Where | None = None, limit: int = MOST_HITS
    ) -> ReverseResult:
        """The images that show this very picture or a part of it, each verified against it.

        It raises FEATURE_MISSING until `add_feature("keypoints")` has finished.
        """
        if not 1 <= limit <= MOST_HITS:
            reason = "LIMIT_EXCEEDED" if limit > 0 else "INVALID_REQUEST"
            raise LookalikeError(reason, f"limit must be from 1 to {MOST_HITS}")
        request = pb.ReverseSearchRequest(
            collection=self.name, data=read_file(image), where=to_conditions(where), limit=limit
        )
        method = ReverseSearchServiceStub(self.connection.channel).ReverseSearch
        reply = self.connection.call(method, request)
        return ReverseResult(list(map(_hit, reply.hits)), reply.more)


def _hit(hit: pb.ReverseHit) -> ReverseHit:
    return ReverseHit(
        **vars(Image.of(hit.image)),
        query_region=_region(hit.query_region),
        image_region=_region(hit.image_region),
        mirrored=hit.mirrored,
        rotation=hit.rotation,
        keypoints=hit.keypoints,
        strength=hit.strength,
        agreement=hit.agreement,
    )


def _region(region: pb.Region) -> Region:
    return Region(region.left, region.top, region.right, region.bottom)
