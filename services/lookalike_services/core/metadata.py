"""An image's metadata as callers see it: their own fields, over those that are filled in."""

import re
import unicodedata
from collections.abc import Iterable

from lookalike.v1.metadata_pb2 import Condition, Value
from lookalike_services.internal.v1.records_pb2 import ImageRecord

type Scalar = str | float | bool

FILLED_IN_KEYS = ("folder", "size", "taken")
BY_BYTES = "sha256"  # to group by, which needs no key of that name
# As a program would print one. With a leading zero or more digits, it is a code.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_PLAIN_FLAGS = {"true": True, "false": False}


def metadata_of(image_id: str, record: ImageRecord) -> dict[str, Scalar]:
    known: dict[str, Scalar] = {
        "folder": image_id.rpartition("/")[0],
        "size": float(record.facts.size),
        "taken": record.facts.taken,
    }
    filled_in = {key: value for key, value in known.items() if value}
    return filled_in | {key: scalar_of(value) for key, value in record.metadata.items()}


def scalar_of(value: Value) -> Scalar:
    scalar: Scalar = getattr(value, kind_of(value))
    return scalar


def value_of(scalar: Scalar) -> Value:
    if isinstance(scalar, str):
        return Value(text=scalar)
    return Value(flag=scalar) if isinstance(scalar, bool) else Value(number=scalar)


def kind_of(value: Value) -> str:
    """Text, number or flag; empty if the value is unset."""
    return value.WhichOneof("kind") or ""


def composed(text: str) -> str:
    """As people type it. macOS saves an accent apart from its letter."""
    return unicodedata.normalize("NFC", text)


def plain_reading(scalar: Scalar) -> Scalar:
    """The number or flag that a text spells, so that a key of mixed types hides no image."""
    if not isinstance(scalar, str):
        return scalar
    if _PLAIN_NUMBER.fullmatch(scalar):
        return float(scalar)
    return _PLAIN_FLAGS.get(scalar.lower(), scalar)


def group_name(scalar: Scalar | None) -> str:
    """Equal for values that `group_by` puts together, such as 5 and "5". Empty for no value."""
    if isinstance(scalar, float):
        return repr(scalar + 0.0).removesuffix(".0")
    if isinstance(scalar, str):
        return composed(scalar) or "\0"
    return "" if scalar is None else str(scalar).lower()


def keys_named(where: Iterable[Condition], group_by: str = "") -> set[str]:
    return {condition.key for condition in where} | ({group_by} - {"", BY_BYTES})


def operands_of(condition: Condition) -> list[Value]:
    if condition.HasField("under"):
        return [Value(text=condition.under)]
    return [*condition.any_of.values, *(bound for _, bound in condition.range.ListFields())]
