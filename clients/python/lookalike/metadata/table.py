"""Reads a metadata file into rows, each of which names an image."""

import json
import re

from lookalike.files import read_file
from lookalike.metadata.delimited import CsvSource
from lookalike.metadata.json_lines import JsonLinesSource
from lookalike.metadata.rows import Row

_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)\Z", re.IGNORECASE)


class MetadataFile(CsvSource, JsonLinesSource):
    """A CSV or JSON Lines file. The options settle what the file itself leaves open."""

    def read(self) -> list[Row]:
        data = read_file(self.path)
        try:
            text = data.decode(self.encoding or json.detect_encoding(data))
        except (LookupError, UnicodeError) as error:
            fix = "save it as CSV UTF-8, or name its --encoding, such as cp1252"
            raise self._error(None, f"{error}; {fix}") from None
        is_json = text.lstrip().startswith("{") or _JSON_NAME.search(str(self.path))
        return self._json_rows(text) if is_json else self._csv_rows(text)
