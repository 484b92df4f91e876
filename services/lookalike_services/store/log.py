"""Reads the change logs that `images.py` writes."""

from collections.abc import Iterator, Sequence

from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store.database import Database
from lookalike_services.store.keys import partition_keys

READ_BATCH = 250


class LogGap(Exception):
    """The log no longer continues from where its reader stands."""


class LogReader:
    """A position in the logs of some partitions, at first their end."""

    def __init__(
        self, database: Database, collection: CollectionRecord, partitions: Sequence[int]
    ) -> None:
        self._database = database
        self._keys = [partition_keys(collection, partition) for partition in partitions]
        self._positions = self._heads()

    @property
    def writes(self) -> int:
        """How many writes lie before this position."""
        return sum(map(_number, self._positions))

    def is_at_end(self) -> bool:
        return self._heads() == self._positions

    def lag(self) -> int:
        return sum(map(_number, self._heads())) - self.writes

    def changes(self) -> Iterator[list[str]]:
        """The ids that changed until now. A batch counts as read when the next is asked for."""
        heads = self._heads()
        while self._positions != heads:
            behind = [each for each, head in enumerate(heads) if head != self._positions[each]]
            ranges = [(self._keys[each].log, b"(" + self._positions[each], "+") for each in behind]
            replies = self._database.run_all([("XRANGE", *r, "COUNT", READ_BATCH) for r in ranges])
            ids: dict[str, None] = {}
            positions = list(self._positions)
            for each, entries in zip(behind, replies, strict=True):
                if not entries or entries[0][1][b"previous"] != positions[each]:
                    raise LogGap
                ids |= dict.fromkeys(entry[b"id"].decode() for _, entry in entries)
                positions[each] = entries[-1][0]
                heads[each] = max(positions[each], heads[each], key=_number)
            yield list(ids)
            self._positions = positions

    def _heads(self) -> list[bytes]:
        return [head or b"0-0" for head in self._database.read_all([k.head for k in self._keys])]


def _number(position: bytes) -> int:
    number, _, _ = position.partition(b"-")
    return int(number) if number.isdigit() else 0  # a deleted partition's head has none
