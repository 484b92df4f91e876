"""Recognises a picture after its file has been renamed, tagged or edited."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from lookalike_services.core import fingerprints
from lookalike_services.core.features import FINGERPRINT, SUMMARY, THUMBNAIL
from lookalike_services.internal.v1.records_pb2 import Appearance, ImageRecord
from lookalike_services.orchestrator.ingest.edits import SIDE, is_edit
from lookalike_services.store.content import ContentStore

SUMMARY_BYTES = SIDE * SIDE * 3
_FIELDS = (FINGERPRINT, SUMMARY, THUMBNAIL)


def pixel_digest(content: Mapping[str, bytes]) -> bytes:
    """Empty if content is missing, or shows only the first of several frames."""
    if not all(field in content for field in _FIELDS):
        return b""
    if np.frombuffer(content[FINGERPRINT], fingerprints.FINGERPRINT)["has_more_frames"].any():
        return b""
    return hashlib.sha256(b"".join(content[field] for field in _FIELDS)).digest()[:12]


def appearances_of(store: ContentStore, records: Sequence[ImageRecord]) -> list[Appearance]:
    contents = store.read([record.sha256 for record in records], _FIELDS)
    return [
        Appearance(
            sha256=record.sha256,
            pixel_digest=pixel_digest(content),
            facts=record.facts,
            summary=content.get(SUMMARY),
        )
        for record, content in zip(records, contents, strict=True)
    ]


def digests_of(picture: Appearance | ImageRecord) -> set[bytes]:
    """Two files that share one of these differ at most in their tags."""
    return {picture.sha256, picture.pixel_digest} - {b""}


def is_same_picture(old: Appearance, new: Appearance) -> bool:
    """The very same, or an edit of it. In doubt it is not."""
    if digests_of(old) & digests_of(new):
        return True
    if not (old.pixel_digest and new.pixel_digest):
        return False
    if old.facts.taken and new.facts.taken and old.facts.taken != new.facts.taken:
        return False
    before, after = (np.frombuffer(a.summary, np.uint8).reshape(SIDE, SIDE, 3) for a in (old, new))
    return is_edit(before, _aspect(old), after, _aspect(new))


def _aspect(appearance: Appearance) -> float:
    return max(appearance.facts.width, 1) / max(appearance.facts.height, 1)
