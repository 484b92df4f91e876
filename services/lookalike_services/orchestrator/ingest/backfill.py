"""Gives stored images the features that their collection has now, and frees those it has lost.

Each image goes the way of any write: claim, extract, commit the record with the new claim, and
release the old one. Nothing else records progress, so a pass can be killed anywhere and run again.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import batched
from typing import NamedTuple

from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.core.features import extracted_specs, field_of, fields_of
from lookalike_services.internal.v1.extractor_pb2 import ExtractFromPreviewsRequest
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ImageRecord
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.store.claims import is_for
from lookalike_services.store.images import SCAN_BATCH, Entry

IMAGES_PER_CALL = 16
# Calls under way at once. Their number grows while replies come this soon, which fills any
# number of extractors and still leaves other writes only a short wait.
PROMPT_SECONDS = 3
FEWEST_CALLS, MOST_CALLS = 2, 64


class _Renewal(NamedTuple):
    entries: Sequence[Entry]
    claimants: list[ImageRecord]  # copies of their records, with new claims
    wait: Callable[[], object]  # for the extractor
    started: float


class Backfill:
    def __init__(
        self, backend: Backend, collection: CollectionRecord, wanted: Iterable[FeatureSpec] = ()
    ) -> None:
        """Of the collection's features, it computes only those that are wanted."""
        self._wanted = {*map(field_of, wanted)}
        self._store = backend.store
        self._extractor = backend.extractor
        self._collection = collection
        self._under_way: deque[_Renewal] = deque()
        self._calls = FEWEST_CALLS

    def all(self) -> Iterator[int]:
        """Yields how many images it has dealt with so far."""
        return self._run(self._store.images.scan(self._collection, []))

    def some(self, ids: Sequence[str]) -> None:
        entries = self._store.images.entries(self._collection, ids, [])
        deque(self._run([entries]), maxlen=0)

    def _run(self, pages: Iterable[list[Entry]]) -> Iterator[int]:
        done = 0
        try:
            for page in pages:
                # After the page, so that no claim on it is newer than this record.
                self._collection = self._store.collections.current(self._collection)
                kept = map(field_of, extracted_specs(self._collection))
                fields = [field for field in kept if field in self._wanted]
                behind = self._behind(page, fields)
                yield (done := done + len(page) - len(behind))
                for entries in batched(
                    behind, IMAGES_PER_CALL if fields else SCAN_BATCH, strict=False
                ):
                    self._begin(entries, fields)
                    while len(self._under_way) >= self._calls:
                        yield (done := done + self._commit_oldest())
            while self._under_way:
                yield (done := done + self._commit_oldest())
        finally:
            self._store.content.release(r for each in self._under_way for r in each.claimants)

    def _behind(self, page: list[Entry], fields: list[str]) -> list[Entry]:
        """Those that lack what their preview can give, or whose claim is on other fields."""
        pictures = [entry for entry in page if entry.record.sha256]
        missing = self._store.content.missing([each.record.sha256 for each in pictures], fields)
        return [
            entry
            for entry, absent in zip(pictures, missing, strict=True)
            if (absent and entry.record.preview_size)
            or not is_for(entry.record.claim, fields_of(self._collection, entry.record))
        ]

    def _begin(self, entries: Sequence[Entry], fields: list[str]) -> None:
        claimants = [deepcopy(entry.record) for entry in entries]
        self._store.content.claim(self._collection, claimants)
        request = ExtractFromPreviewsRequest(fields=fields)
        for record in claimants:
            request.images.add(sha256=record.sha256, preview_size=record.preview_size)
        method = self._extractor.stub.ExtractFromPreviews
        wait = self._extractor.start(method, request) if fields else lambda: None
        self._under_way.append(_Renewal(entries, claimants, wait, time.monotonic()))

    def _commit_oldest(self) -> int:
        self._under_way[0].wait()
        # From here its claims are kept on any failure, since the commit may have arrived.
        entries, claimants, _, started = self._under_way.popleft()
        step = 1 if time.monotonic() - started < PROMPT_SECONDS else -1
        self._calls = min(max(self._calls + step, FEWEST_CALLS), MOST_CALLS)
        unused: dict[int, bool] = {}

        def renew(at: int, record: ImageRecord | None) -> ImageRecord | None:
            unused[at] = record is None or record.claim != entries[at].record.claim
            if record and not unused[at]:
                record.claim = claimants[at].claim
            return record

        self._store.images.rewrite(self._collection, [entry.id for entry in entries], renew)
        self._store.content.release(claimants[at] for at in unused if unused[at])
        return len(entries)
