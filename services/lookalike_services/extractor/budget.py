"""Shares out the memory that pictures may take while they are decoded."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.limits import MIB


class MemoryBudget:
    """Bulk work is served in order, so that small pictures cannot hold up a large one for ever."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, amount: int, *, urgent: bool) -> Iterator[None]:
        if amount > self._total:
            raise ServiceError(
                Reason.LIMIT_EXCEEDED,
                f"decoding the picture takes {amount // MIB:,} MiB, and the server has "
                f"{self._total // MIB:,} MiB for that. Shrink it, or give the server more memory.",
            )
        with self._changed:
            self._line.append(place := object())
            self._changed.wait_for(
                lambda: amount <= self._free and (urgent or self._line[0] is place)
            )
            self._line.remove(place)
            self._free -= amount
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += amount
                self._changed.notify_all()
