"""Reads a metadata file into rows, each of which names an image."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, NamedTuple

from lookalike.errors import LookalikeError
from lookalike.files import FilePath, read_file
from lookalike.metadata.cells import Ambiguous, parse_column
from lookalike.scan import PICTURE_NAME
from lookalike.values import Scalar, to_value

ID_COLUMNS = ("id", "path", "file", "filename", "filepath", "image", "photo", "picture", "name")
DELIMITERS = ",;\t|"
TITLE_ROWS = 20
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)\Z", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    name: str
    values: dict[str, Scalar | None]  # None where the image has no value


@dataclass(frozen=True)
class MetadataFile:
    """A CSV or JSON Lines file. The options settle what the file itself leaves open."""

    path: FilePath
    _: KW_ONLY
    id_column: str | None = None
    text_columns: Collection[str] = ()
    encoding: str | None = None
    decimal_comma: bool | None = None
    day_first: bool | None = None

    def read(self) -> list[Row]:
        data = read_file(self.path)
        try:
            text = data.decode(self.encoding or json.detect_encoding(data))
        except (LookupError, UnicodeError) as error:
            fix = "save it as CSV UTF-8, or name its --encoding, such as cp1252"
            raise self._error(None, f"{error}; {fix}") from None
        is_json = text.lstrip().startswith("{") or _JSON_NAME.search(str(self.path))
        return list(self._json_rows(text) if is_json else self._csv_rows(text))

    def _json_rows(self, text: str) -> Iterator[Row]:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        records = {line: self._json_record(line, each) for line, each in lines if each.strip()}
        id_column = self._choose_id_column(records.values())
        for line, record in records.items():
            name = record.pop(id_column, None)
            values = record["metadata"] if isinstance(record.get("metadata"), dict) else record
            try:
                for key, value in values.items():
                    to_value(key, "" if value is None else value)
            except LookalikeError as error:
                raise self._error(line, error.message) from None
            yield Row(line, "" if name is None else str(name), values)

    def _json_record(self, line: int, text: str) -> dict[str, Any]:
        try:
            # Python writes a missing number as NaN.
            if isinstance(record := json.loads(text, parse_constant=lambda _: None), dict):
                return record
        except ValueError as error:
            raise self._error(line, f"each line must hold one JSON object: {error}") from None
        raise self._error(line, "each line must hold one JSON object")

    def _csv_rows(self, text: str) -> Iterator[Row]:
        delimiter = max(DELIMITERS, key=lambda each: len(self._header(_split(text, each))))
        records = dict(self._csv_records(_split(text, delimiter, strict=True)))
        if not records:
            return
        id_column = self._choose_id_column(records.values())
        names = {line: record.pop(id_column) for line, record in records.items()}
        # A row that names nothing, such as a total, must not turn a column into text.
        named = {line: record for line, record in records.items() if names[line]}
        keys = next(iter(records.values()))
        columns = {key: self._column(key, named, delimiter) for key in keys}
        for line, name in names.items():
            yield Row(line, name, {key: column.get(line) for key, column in columns.items()})

    def _csv_records(
        self, rows: Iterator[tuple[int, list[str]]]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        line = 0
        try:
            header = self._header(rows)
            if not header:
                raise self._no_id_column()
            if repeated := [key for key in header if key and header.count(key) > 1]:
                raise self._error(None, f"two columns are named {repeated[0]!r}")
            for line, cells in rows:
                if any(cells[len(header) :]):
                    fix = "put quotes round a value that holds the separator"
                    raise self._error(line, f"it has more cells than the header; {fix}")
                if any(cells) and cells != header:
                    cells += [""] * len(header)
                    yield line, {key: cell for key, cell in zip(header, cells, strict=False) if key}
        except csv.Error as error:
            raise self._error(
                None, f"a quote after line {line or 1} is misplaced: {error}"
            ) from None

    def _header(self, rows: Iterator[tuple[int, list[str]]]) -> list[str]:
        """The first row that has an id column. Those above it are titles."""
        for _, cells in islice(rows, TITLE_ROWS):
            if any(self._rank(cell) is not None for cell in cells):
                return cells
        return []

    def _column(
        self, key: str, records: Mapping[int, Mapping[str, str]], delimiter: str
    ) -> Mapping[int, Scalar]:
        cells = {line: record[key] for line, record in records.items() if record[key]}
        if key in self.text_columns:
            return cells
        decimal_comma = self.decimal_comma
        # Where the comma is the decimal mark, spreadsheets separate cells by semicolons.
        if decimal_comma is None and delimiter != ";" and "," not in "".join(cells.values()):
            decimal_comma = False
        try:
            return parse_column(cells, decimal_comma, self.day_first)
        except Ambiguous as doubt:
            problem = f"{key} {cells[doubt.line]!r} {doubt} in `lookalike metadata load`"
            raise self._error(doubt.line, problem) from None

    def _choose_id_column(self, records: Iterable[Mapping[str, object]]) -> str:
        """Beside a column of file names, one named `id` is more likely a product's."""
        candidates = [
            (not PICTURE_NAME.search(str(value)), rank, key)
            for record in records
            for key, value in record.items()
            if (rank := self._rank(key)) is not None
        ]
        if not candidates:
            raise self._no_id_column()
        return min(candidates)[-1]

    def _rank(self, column: str) -> int | None:
        names = [_letters(self.id_column)] if self.id_column else ID_COLUMNS
        return names.index(_letters(column)) if _letters(column) in names else None

    def _no_id_column(self) -> LookalikeError:
        if self.id_column:
            return self._error(None, f"no column is named {self.id_column!r}")
        fix = "save it as CSV or JSON Lines with a column id, path or file, or give --id-column"
        return self._error(None, f"no column names the images; {fix}")

    def _error(self, line: int | None, problem: str) -> LookalikeError:
        place = f"{self.path}, line {line}" if line else self.path
        return LookalikeError("INVALID_METADATA", f"{place}: {problem}")


def _split(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _letters(column: str) -> str:
    return "".join(filter(str.isalnum, column.lower()))
