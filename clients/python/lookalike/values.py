"""Metadata, vectors and filters, between Python's values and the contract's."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from numbers import Integral
from typing import SupportsFloat

from lookalike.errors import LookalikeError
from lookalike.v1.images_pb2 import Vector
from lookalike.v1.metadata_pb2 import Condition, Value

# Above it, a double no longer holds every integer.
EXACT_INTEGERS = 2**53

type Scalar = str | float | bool
# Dates are stored as ISO text, which sorts in order of time.
type Metadata = Mapping[str, Scalar | date]
# By classifier name. Any sequence of floats will do, such as a list or a NumPy array.
type Vectors = Mapping[str, Iterable[float]]


@dataclass(frozen=True, kw_only=True)
class Range:
    """Within all the bounds that are given."""

    above: Scalar | date | None = None
    at_least: Scalar | date | None = None
    below: Scalar | date | None = None
    at_most: Scalar | date | None = None


@dataclass(frozen=True)
class Under:
    """This path or one below it: `{"folder": Under("2019")}`."""

    path: str


@dataclass(frozen=True)
class Not:
    """All the images that a test does not select, also those without the key."""

    test: Test


type Test = Scalar | date | Collection[Scalar | date] | Range | Under | Not
# All must hold. Pairs let one key be tested twice.
type Where = Mapping[str, Test] | Iterable[tuple[str, Test]]


def to_value(key: str, value: object) -> Value:
    if isinstance(value, str):
        return Value(text=value)
    if isinstance(value, bool):
        return Value(flag=value)
    if isinstance(value, date):
        return Value(text=value.isoformat())
    if isinstance(value, Integral) and abs(int(value)) > EXACT_INTEGERS:
        problem = f"{value} is too large to be stored exactly as a number; give it as text"
    elif not isinstance(value, SupportsFloat):
        problem = f"a value is text, a number, a flag or a date, not {type(value).__name__}"
    elif not math.isfinite(value):
        problem = f"{value} is not a finite number"
    else:
        return Value(number=float(value))
    raise LookalikeError("INVALID_REQUEST", f"metadata key {key!r}: {problem}")


def from_value(value: Value) -> Scalar:
    scalar: Scalar = getattr(value, value.WhichOneof("kind") or "text")
    if isinstance(scalar, float) and scalar.is_integer() and abs(scalar) <= EXACT_INTEGERS:
        return int(scalar)
    return scalar


def to_metadata(metadata: Metadata | None) -> dict[str, Value]:
    return {key: to_value(key, value) for key, value in (metadata or {}).items()}


def to_vectors(vectors: Vectors | None) -> dict[str, Vector]:
    try:
        # Protobuf copies a list many times faster than it walks an array.
        return {
            name: Vector(values=values.tolist() if hasattr(values, "tolist") else values)
            for name, values in (vectors or {}).items()
        }
    except AttributeError, TypeError:
        message = 'vectors map a name to a flat sequence of floats: {"mine": [0.1, 0.7]}'
        raise LookalikeError("INVALID_REQUEST", message) from None


def to_conditions(where: Where | None) -> list[Condition]:
    pairs = where.items() if isinstance(where, Mapping) else where or ()
    return [_condition(key, test) for key, test in pairs]


def _condition(key: str, test: Test) -> Condition:
    if isinstance(test, Not):
        condition = _condition(key, test.test)
        condition.negate = not condition.negate
        return condition
    if isinstance(test, Under):
        return Condition(key=key, under=test.path)
    if isinstance(test, Range):
        given = {name: bound for name, bound in vars(test).items() if bound is not None}
        bounds = {name: to_value(key, bound) for name, bound in given.items()}
        return Condition(key=key, range=Condition.Range(**bounds))
    if isinstance(test, Mapping):
        message = f"filter on {key!r}: give a value, a set of values, Range, Under or Not"
        raise LookalikeError("INVALID_REQUEST", message)
    values = test if isinstance(test, Collection) and not isinstance(test, str | bytes) else [test]
    return Condition(key=key, any_of=Condition.AnyOf(values=[to_value(key, v) for v in values]))
