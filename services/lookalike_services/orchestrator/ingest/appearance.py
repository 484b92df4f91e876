"""Recognises a picture after its file has been renamed, tagged or edited."""

from collections.abc import Sequence

import numpy as np

from lookalike_services.core.features import SUMMARY
from lookalike_services.core.fingerprints import DIGESTED_FIELDS, pixel_digest
from lookalike_services.core.summary import SUMMARY_SIDE
from lookalike_services.internal.v1.records_pb2 import Appearance, ImageRecord
from lookalike_services.orchestrator.ingest.edits import is_edit
from lookalike_services.store.content import ContentStore


def appearances_of(store: ContentStore, records: Sequence[ImageRecord]) -> list[Appearance]:
    summaries = store.read([record.sha256 for record in records], [SUMMARY])
    appearances = [
        Appearance(sha256=record.sha256, facts=record.facts, summary=content.get(SUMMARY))
        for record, content in zip(records, summaries, strict=True)
    ]
    # Format 1 stored no digest.
    older = [each for each in appearances if not (each.facts.decoder or each.facts.pixel_digest)]
    contents = store.read([each.sha256 for each in older], DIGESTED_FIELDS)
    for appearance, content in zip(older, contents, strict=True):
        appearance.facts.pixel_digest = pixel_digest(content)
    return appearances


def digests_of(picture: Appearance | ImageRecord) -> set[bytes]:
    """Two files that share one of these differ at most in their tags."""
    return {picture.sha256, picture.facts.pixel_digest} - {b""}


def is_same_picture(old: Appearance, new: Appearance) -> bool:
    """The very same, or an edit of it. In doubt it is not."""
    if digests_of(old) & digests_of(new):
        return True
    if not (old.facts.pixel_digest and new.facts.pixel_digest):
        return False
    if old.facts.taken and new.facts.taken and old.facts.taken != new.facts.taken:
        return False
    before, after = (
        np.frombuffer(a.summary, np.uint8).reshape(SUMMARY_SIDE, SUMMARY_SIDE, 3)
        for a in (old, new)
    )
    return is_edit(before, _aspect(old), after, _aspect(new))


def _aspect(appearance: Appearance) -> float:
    return max(appearance.facts.width, 1) / max(appearance.facts.height, 1)
