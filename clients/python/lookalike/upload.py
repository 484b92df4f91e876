"""Sends any number of writes in parallel batches, holding only a few of them in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from lookalike.cancellation import Cancellation, stop_if_cancelled
from lookalike.files import MIB
from lookalike.v1.images_pb2 import ImageMove, ImageUpdate, NewImage, Result

# A server admits eight uploads at once, so one client leaves room for another.
PARALLEL_CALLS = 4
BATCH_ITEMS = 1_000
# A picture keeps a core busy for milliseconds. Small batches show progress and lose little.
BATCH_PICTURES = 32
BATCH_BYTES = 16 * MIB
BATCH_ID_BYTES = 2 * MIB
ID_BYTES = 4_096


class _Sent(NamedTuple):
    ids: set[str]
    size: int
    results: Future[Iterable[Result]]


def send_in_batches[Write: (NewImage, ImageUpdate, ImageMove)](
    writes: Iterable[Write], send: Callable[[list[Write]], Iterable[Result]]
) -> Generator[Result]:
    """Yields a result for each write, in order. Ending early cancels the calls in flight."""
    cancellation = Cancellation()
    pool = ThreadPoolExecutor(PARALLEL_CALLS)
    running: deque[_Sent] = deque()
    try:
        for batch, size in _batches(writes):
            ids = {write.id for write in batch}
            while running and not _may_join(running, ids, size):
                yield from running.popleft().results.result()
            results = pool.submit(cancellation.run, partial(send, batch))
            running.append(_Sent(ids, size, results))
        for sent in running:
            yield from sent.results.result()
    finally:
        cancellation.cancel()
        pool.shutdown(wait=False)


def _may_join(running: deque[_Sent], ids: set[str], size: int) -> bool:
    return (
        len(running) < PARALLEL_CALLS
        and size + sum(sent.size for sent in running) <= 2 * PARALLEL_CALLS * BATCH_BYTES
        # Of two writes to one id, the later must win.
        and all(ids.isdisjoint(sent.ids) for sent in running)
    )


def _batches[Write: (NewImage, ImageUpdate, ImageMove)](
    writes: Iterable[Write],
) -> Iterator[tuple[list[Write], int]]:
    batch: list[Write] = []
    size = pictures = id_bytes = 0
    for write in writes:
        stop_if_cancelled()
        write_size = write.ByteSize()
        is_full = len(batch) == BATCH_ITEMS or pictures == BATCH_PICTURES
        if batch and (
            is_full or size + write_size > BATCH_BYTES or id_bytes + ID_BYTES > BATCH_ID_BYTES
        ):
            yield batch, size
            batch, size, pictures, id_bytes = [], 0, 0, 0
        batch.append(write)
        size += write_size
        id_bytes += len(write.id.encode())
        pictures += isinstance(write, NewImage) and bool(write.data)
    if batch:
        yield batch, size
