"""What a rule can ask about an image. Values are in percent, and `str` gives the rules' words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lookalike_services.core.arrays import Floats, Mask, Pixels, Rows
from lookalike_services.learner.attributes import measures
from lookalike_services.learner.attributes.colours import Colour

type Values = NDArray[np.float64]

CHUNK = 256  # images that are measured together and still fit in the processor's cache


class Images(NamedTuple):
    summaries: Pixels  # (images, 3, 32, 32)
    resemblance: Floats | None = None  # log odds, for trees that ask for it

    def apply(self, measure: Callable[[Pixels], Floats], rows: Rows) -> Values:
        values = np.empty(len(rows))
        for start in range(0, len(rows), CHUNK):
            values[start : start + CHUNK] = measure(self.summaries[rows[start : start + CHUNK]])
        return np.round(100 * values, 2)


@dataclass(frozen=True)
class Proportion:
    """How much of the picture, or of its middle, has a colour."""

    colour: Colour
    middle: bool = False
    cost: ClassVar[int] = 0

    def __str__(self) -> str:
        return f"{self.colour}{_place(self.middle)}"

    def measure(self, images: Images, rows: Rows) -> Values:
        return images.apply(
            lambda planes: measures.mean(self.colour.mask(_part(planes, self.middle))), rows
        )


@dataclass(frozen=True)
class Named:
    """One of `measures.OF_PICTURE`."""

    name: str
    middle: bool = False
    cost: ClassVar[int] = 1

    def __str__(self) -> str:
        return f"{self.name}{_place(self.middle)}"

    def measure(self, images: Images, rows: Rows) -> Values:
        measure = measures.OF_PICTURE[self.name]
        return images.apply(lambda planes: measure(_part(planes, self.middle)), rows)


@dataclass(frozen=True)
class Shape:
    """One of `measures.OF_REGION`, for the pixels of a colour."""

    name: str
    colour: Colour
    cost: ClassVar[int] = 2

    def __str__(self) -> str:
        return f"{self.name} of {self.colour}"

    def measure(self, images: Images, rows: Rows) -> Values:
        measure = measures.OF_REGION[self.name]
        return images.apply(lambda planes: measure(self.colour.mask(planes)), rows)


Part = Proportion | Named | Shape


@dataclass(frozen=True)
class Mix:
    """A composed attribute: a weighted sum of others."""

    terms: tuple[tuple[float, Part], ...]
    cost: ClassVar[int] = 2

    def __str__(self) -> str:
        return f"mix({', '.join(f'{number(weight)} {part}' for weight, part in self.terms)})"

    def measure(self, images: Images, rows: Rows) -> Values:
        parts = [weight * part.measure(images, rows) for weight, part in self.terms]
        return np.asarray(np.round(np.sum(parts, axis=0), 2))


@dataclass(frozen=True)
class Resemblance:
    """How much an image is like the yes examples, and unlike the rest."""

    cost: ClassVar[int] = 0

    def __str__(self) -> str:
        return "resemblance"

    def measure(self, images: Images, rows: Rows) -> Values:
        assert images.resemblance is not None
        odds = images.resemblance[rows].astype(np.float64)
        return np.asarray(np.round(50 + 50 * np.tanh(odds / 2), 2))


Attribute = Part | Mix | Resemblance


def colours_of(attribute: Attribute) -> list[Colour]:
    if isinstance(attribute, Mix):
        return [colour for _, part in attribute.terms for colour in colours_of(part)]
    return [attribute.colour] if isinstance(attribute, Proportion | Shape) else []


def counted_pixels(attribute: Attribute, summary: Pixels) -> Mask | None:
    """Those of one image that an attribute counts as its colour; for a mix, as its first."""
    if isinstance(attribute, Mix):
        attribute = next((part for _, part in attribute.terms if colours_of(part)), attribute)
    if not isinstance(attribute, Proportion | Shape):
        return None
    mask: Mask = attribute.colour.mask(summary[np.newaxis])[0]
    return (
        mask & measures.MIDDLE if isinstance(attribute, Proportion) and attribute.middle else mask
    )


def number(value: float) -> str:
    """The shortest digits that read back as the same value."""
    return np.format_float_positional(value + 0.0, trim="-")


def _part(planes: Pixels, middle: bool) -> Pixels:
    return measures.middle(planes) if middle else planes


def _place(middle: bool) -> str:
    return " in the middle" if middle else ""
