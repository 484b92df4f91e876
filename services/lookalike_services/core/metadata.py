"""An image's metadata as callers see it: their own fields, over those that are filled in."""

from lookalike.v1.metadata_pb2 import Condition, Value
from lookalike_services.internal.v1.records_pb2 import ImageRecord

type Scalar = str | float | bool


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


def operands_of(condition: Condition) -> list[Value]:
    if condition.HasField("under"):
        return [Value(text=condition.under)]
    return [*condition.any_of.values, *(bound for _, bound in condition.range.ListFields())]
