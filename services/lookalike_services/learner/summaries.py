"""Colour summaries by row. They are most of an image's bytes, and many concepts never read them."""

import tempfile
import weakref
from io import BufferedRandom
from pathlib import Path

import numpy as np

from lookalike_services.core.arrays import Pixels, Rows
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.rows import grown
from lookalike_services.core.summary import SUMMARY_SIDE

BLANK = np.zeros((3, SUMMARY_SIDE, SUMMARY_SIDE), np.uint8)
MOST_IN_MEMORY = 10_000


class Summaries:
    """More than a few go to a nameless file in `folder`, which the system caches while in use."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file: BufferedRandom | None = None
        self._planes = np.zeros((0, *BLANK.shape), np.uint8)

    def __bool__(self) -> bool:
        return bool(len(self._planes))

    def first(self, size: int) -> Pixels:
        """Black until some are put."""
        return self._planes[:size] if self else np.broadcast_to(BLANK, (size, *BLANK.shape))

    def put(self, rows: Rows, planes: Pixels, size: int) -> None:
        """`size` is the number of rows that there are now."""
        if self._folder is None or size <= MOST_IN_MEMORY:
            self._planes = grown(self._planes, size)
            self._planes[rows] = planes
            return
        try:
            self._write(self._file or self._move_to(self._folder), rows, planes, size)
        except OSError as error:
            message = f"the learner cannot write to {self._folder}: {error.strerror}"
            raise ServiceError(Reason.SERVICE_UNAVAILABLE, message) from None

    def _move_to(self, folder: Path) -> BufferedRandom:
        folder.mkdir(parents=True, exist_ok=True)
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        file.write(self._planes.tobytes())
        weakref.finalize(self, file.close)
        self._file = file
        return file

    def _write(self, file: BufferedRandom, rows: Rows, planes: Pixels, size: int) -> None:
        # Not through the mapping, where a full disk would end the process.
        for row, each in zip(rows.tolist(), np.ascontiguousarray(planes), strict=True):
            file.seek(row * BLANK.size)
            file.write(each.data)
        file.flush()
        if self._planes.flags.writeable or len(self._planes) < size:
            file.truncate(2 * size * BLANK.size)
            self._planes = np.asarray(np.memmap(file, np.uint8, "r")).reshape(-1, *BLANK.shape)
