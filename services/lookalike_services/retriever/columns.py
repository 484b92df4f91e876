"""A shard's metadata, and the filters over it."""

import marshal
from collections.abc import Iterable, Sequence

import numpy as np
from sortedcontainers import SortedDict

from lookalike.v1.metadata_pb2 import Condition
from lookalike_services.core.arrays import Mask
from lookalike_services.core.metadata import Scalar, operands_of, scalar_of
from lookalike_services.core.rows import grown

MOST_COLUMNS = 64
# What a row holds under a key. Each different text has a code of its own after these.
_NOTHING, _NUMBER, _FALSE, _TRUE, _FIRST_TEXT = range(5)
_COMPARISONS = {
    "above": np.greater,
    "at_least": np.greater_equal,
    "below": np.less,
    "at_most": np.less_equal,
}


class Column:
    """The values of one key, in arrays."""

    def __init__(self) -> None:
        self._codes = np.zeros(0, np.int32)
        self._numbers = np.zeros(0)
        self._code_of: SortedDict[str, int] = SortedDict()

    @property
    def is_bloated(self) -> bool:
        """Texts keep their codes after their last row has gone."""
        return len(self._code_of) > 2 * len(self._codes)

    def set(self, row: int, value: Scalar | None) -> None:
        self._codes, self._numbers = grown(self._codes, row + 1), grown(self._numbers, row + 1)
        match value:
            case None:
                self._codes[row] = _NOTHING
            case bool():
                self._codes[row] = _TRUE if value else _FALSE
            case str():
                self._codes[row] = self._code_of.setdefault(value, _FIRST_TEXT + len(self._code_of))
            case _:
                self._codes[row], self._numbers[row] = _NUMBER, value

    def kinds(self) -> list[str]:
        present = {
            "text": self._codes >= _FIRST_TEXT,
            "number": self._codes == _NUMBER,
            "flag": (self._codes == _FALSE) | (self._codes == _TRUE),
        }
        return [kind for kind, rows in present.items() if rows.any()]

    def test(self, condition: Condition) -> Mask:
        if condition.HasField("under"):
            return self._under(condition.under.rstrip("/"))
        if condition.HasField("range"):
            return self._within({end.name: scalar_of(v) for end, v in condition.range.ListFields()})
        return self._any_of([scalar_of(value) for value in operands_of(condition)])

    def _any_of(self, values: list[Scalar]) -> Mask:
        flags = [_TRUE if value else _FALSE for value in values if isinstance(value, bool)]
        passed = self._with_codes((value for value in values if isinstance(value, str)), flags)
        if numbers := [value for value in values if isinstance(value, float)]:
            passed |= (self._codes == _NUMBER) & np.isin(self._numbers, numbers)
        return passed

    def _within(self, bounds: dict[str, Scalar]) -> Mask:
        texts = {end: bound for end, bound in bounds.items() if isinstance(bound, str)}
        if texts:
            # The text that follows another at once is that text and a NUL.
            low = max(texts.get("at_least", ""), texts["above"] + "\0" if "above" in texts else "")
            ends = [
                texts[end] + tail
                for end, tail in (("below", ""), ("at_most", "\0"))
                if end in texts
            ]
            return self._with_codes(
                self._code_of.irange(low, min(ends, default=None), (True, False))
            )
        passed: Mask = self._codes == _NUMBER
        for end, bound in bounds.items():
            passed &= _COMPARISONS[end](self._numbers, bound)
        return passed

    def _under(self, path: str) -> Mask:
        below = self._code_of.irange(f"{path}/", f"{path}0", (True, False))  # "0" follows "/"
        return self._with_codes([path, *below] if path else self._code_of)

    def _with_codes(self, texts: Iterable[str], codes: Sequence[int] = ()) -> Mask:
        wanted = np.zeros(_FIRST_TEXT + len(self._code_of), np.bool_)
        wanted[[*codes, *(self._code_of[text] for text in texts if text in self._code_of)]] = True
        return wanted.take(self._codes)


class MetadataTable:
    """Keeps each row's fields packed, and a column only for the keys that filters have named.

    A catalogue may have thousands of rare keys, and a column for each would dwarf its vectors.
    """

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._columns: dict[str, Column] = {}

    def set(self, row: int, metadata: dict[str, Scalar]) -> None:
        self._packed += [marshal.dumps({})] * (row + 1 - len(self._packed))
        self._packed[row] = marshal.dumps(metadata)
        for key, column in list(self._columns.items()):
            column.set(row, metadata.get(key))
            if column.is_bloated:
                del self._columns[key]

    def get(self, row: int, key: str) -> Scalar | None:
        value: Scalar | None = marshal.loads(self._packed[row]).get(key)
        return value

    def select(self, where: Iterable[Condition]) -> Mask:
        passed = np.ones(len(self._packed), np.bool_)
        for condition in where:
            passed &= self.column(condition.key).test(condition)[: len(passed)] != condition.negate
        return passed

    def column(self, key: str) -> Column:
        column = self._columns.pop(key, None)
        if column is None:
            column = Column()
            for row in reversed(range(len(self._packed))):  # so that its arrays grow once
                column.set(row, self.get(row, key))
        self._columns[key] = column  # the most recently used is last
        if len(self._columns) > MOST_COLUMNS:
            del self._columns[next(iter(self._columns))]
        return column
