"""Matches the rows of a metadata file to images, and writes what differs."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from lookalike.errors import Failure
from lookalike.images import Image, ImageCalls, Update
from lookalike.metadata.cells import is_number, type_of
from lookalike.metadata.table import Row
from lookalike.values import Scalar


@dataclass
class MetadataReport:
    """`failed` has the rows that match no image, or several; `types` what each key became.

    `remarks` name a cell that keeps a column of mostly numbers as text.
    """

    updated: int = 0
    unchanged: int = 0
    types: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)


def apply_rows(
    collection: ImageCalls,
    rows: list[Row],
    images: Iterable[Image],
    prefix: str = "",
    is_mine: Callable[[str], bool] = lambda _: True,
) -> MetadataReport:
    report = MetadataReport(types=_types(rows), remarks=list(_remarks(rows)))
    updates = []
    for image, row in _match(rows, images, prefix, report.failed):
        changed = {k: v for k, v in row.values.items() if not _same(v, image.metadata.get(k))}
        if changed and is_mine(image.id):
            kept = {key: value for key, value in changed.items() if value is not None}
            updates.append(Update(image.id, kept, remove_keys=changed.keys() - kept.keys()))
        elif is_mine(image.id):
            report.unchanged += 1
    written = collection.update_many(updates)
    report.updated = written.written
    report.failed += written.failed
    return report


def _match(
    rows: list[Row], images: Iterable[Image], prefix: str, failed: list[Failure]
) -> Iterator[tuple[Image, Row]]:
    """A row gives an image's id, or as much of the end of its path as tells it apart."""
    by_id = {image.id: image for image in images}
    named = {id.removeprefix(prefix): image for id, image in by_id.items()} | by_id
    others = {_normal(row.name) for row in rows if row.name not in named}
    by_ending = _by_ending(by_id.values(), others)
    earlier: dict[str, Row] = {}
    for row in rows:
        matches = [named[row.name]] if row.name in named else by_ending[_normal(row.name)]
        if not matches:
            reason, problem = "IMAGE_NOT_FOUND", "matches no image"
        elif len(matches) > 1:
            reason, problem = "INVALID_METADATA", f"fits both {matches[0].id} and {matches[1].id}"
        elif (first := earlier.setdefault(matches[0].id, row)).values != row.values:
            reason, problem = "INVALID_METADATA", f"contradicts line {first.line}, which was used"
        else:
            if first is row:
                yield matches[0], row
            continue
        failed.append(Failure(row.name, reason, f"line {row.line} {problem}"))


def _by_ending(images: Iterable[Image], names: set[str]) -> dict[str, list[Image]]:
    whole: dict[str, list[Image]] = defaultdict(list)
    endings: dict[str, list[Image]] = defaultdict(list)
    for image in images if names else ():
        whole[_normal(image.id)].append(image)
        parts = _normal(image.path or image.id).split("/")
        for ending in names.intersection("/".join(parts[start:]) for start in range(len(parts))):
            endings[ending].append(image)
    endings.update(whole)
    return endings


def _normal(name: str) -> str:
    """Evens out how Windows and macOS write the same path."""
    return unicodedata.normalize("NFC", str(PurePosixPath(name.replace("\\", "/")))).casefold()


def _same(one: Scalar | None, other: Scalar | None) -> bool:
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _types(rows: list[Row]) -> dict[str, str]:
    return {
        key: " or ".join(sorted(set(map(type_of, values.values()))))
        for key, values in _columns(rows).items()
    }


def _remarks(rows: list[Row]) -> Iterator[str]:
    for key, values in _columns(rows).items():
        texts = {line: value for line, value in values.items() if isinstance(value, str)}
        odd = [line for line, text in texts.items() if not is_number(text)]
        if 0 < len(odd) < len(texts) / 2:
            yield f"{key} is text, as line {odd[0]} has {texts[odd[0]]!r}"


def _columns(rows: list[Row]) -> dict[str, dict[int, Scalar]]:
    columns: dict[str, dict[int, Scalar]] = defaultdict(dict)
    for row in rows:
        for key, value in row.values.items():
            if value is not None:
                columns[key][row.line] = value
    return columns
