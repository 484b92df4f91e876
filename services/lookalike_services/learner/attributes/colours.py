"""Which pixels count as a colour.

Pixels come as planes, (images, 3, rows, columns), and each colour gives a mask without the 3.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lookalike_services.core.arrays import Mask, Pixels
from lookalike_services.core.kernels import kernel

type Rgb = tuple[int, int, int]

BASIC: dict[str, Rgb] = {
    "white": (255, 255, 255),
    "black": (0, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "red": (255, 0, 0),
}
EVERYDAY: dict[str, Rgb] = {
    "red": (220, 30, 30),
    "orange": (255, 140, 0),
    "yellow": (250, 220, 30),
    "green": (40, 160, 60),
    "blue": (40, 100, 220),
    "purple": (130, 50, 180),
    "pink": (250, 130, 180),
    "brown": (120, 75, 35),
    "black": (0, 0, 0),
    "grey": (128, 128, 128),
    "white": (255, 255, 255),
}
GREATEST_ANGLE = 0.005  # Eq. 1
GREATEST_LUMINANCE_GAP = 100  # Eq. 2


@dataclass(frozen=True)
class Shade:
    """The pixels that are similar to one colour, by equations 1 and 2."""

    rgb: Rgb

    def __str__(self) -> str:
        return "skin" if self == SKIN else swatch(self)

    def mask(self, planes: Pixels) -> Mask:
        mask = np.empty((len(planes), *planes.shape[2:]), np.bool_)
        _mark_similar(planes, np.array(self.rgb), mask)
        return mask


SKIN = Shade((185, 125, 100))


@dataclass(frozen=True)
class Basic:
    """The pixels that are nearer to this one of the six basic colours than to the others."""

    name: str

    def __str__(self) -> str:
        return f"basic {self.name}"

    @property
    def rgb(self) -> Rgb:
        return BASIC[self.name]

    def mask(self, planes: Pixels) -> Mask:
        nearest = _nearest(planes, np.array(list(BASIC.values()), np.int16))
        return np.asarray(nearest == list(BASIC).index(self.name))


@dataclass(frozen=True)
class Everyday:
    """The pixels that people would call by a name. A pale sky is blue, but basic white."""

    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def rgb(self) -> Rgb:
        return EVERYDAY[self.name]

    def mask(self, planes: Pixels) -> Mask:
        red, green, blue = (planes.swapaxes(0, 1) >> 2).astype(np.int32)
        return np.asarray(_everyday_table(self.name).take(red << 12 | green << 6 | blue))


Colour = Shade | Basic | Everyday


def swatch(colour: Colour) -> str:
    return "#" + bytes(colour.rgb).hex()


@kernel(inline="always")
def tolerances(rgb):  # type: ignore[no-untyped-def]
    """Equations 1 and 2 in a form that needs no root or division for each pixel."""
    length = np.sqrt(rgb[0] ** 2 + rgb[1] ** 2 + rgb[2] ** 2)
    # Black has no direction of its own, so it takes that of grey.
    direction = rgb / length if length else np.full(3, 3**-0.5)
    red, green, blue = (direction / (1 - GREATEST_ANGLE)).astype(np.float32)
    darkest = np.float32(max(length - GREATEST_LUMINANCE_GAP, 0) ** 2)
    return red, green, blue, darkest, np.float32((length + GREATEST_LUMINANCE_GAP) ** 2)


@kernel(inline="always")
def is_similar(image, pixel, bounds):  # type: ignore[no-untyped-def]
    """Whether a pixel of a (3, pixels) image satisfies equations 1 and 2."""
    red, green, blue = (
        np.float32(image[0, pixel]),
        np.float32(image[1, pixel]),
        np.float32(image[2, pixel]),
    )
    square = red * red + green * green + blue * blue
    product = bounds[0] * red + bounds[1] * green + bounds[2] * blue
    return (product * product >= square) & (square >= bounds[3]) & (square <= bounds[4])


@kernel()
def _mark_similar(planes: Pixels, rgb: Pixels, mask: Mask) -> None:
    bounds = tolerances(rgb)
    for number in range(len(planes)):
        image, marks = planes[number].reshape(3, -1), mask[number].reshape(-1)
        for pixel in range(len(marks)):
            marks[pixel] = is_similar(image, pixel, bounds)


@kernel()
def _nearest(planes: Pixels, palette: Pixels) -> Pixels:
    """Each pixel's nearest colour of the palette by Manhattan distance, the first in a tie."""
    nearest = np.zeros((len(planes), planes.shape[2], planes.shape[3]), np.uint8)
    least = np.empty(planes.shape[2] * planes.shape[3], np.int16)
    for number in range(len(planes)):
        image, chosen = planes[number].reshape(3, -1), nearest[number].reshape(-1)
        least[:] = 3 * 256
        for place in range(len(palette)):
            red, green, blue = palette[place]
            for pixel in range(len(chosen)):
                distance = np.int16(
                    abs(np.int16(image[0, pixel] - red))
                    + abs(np.int16(image[1, pixel] - green))
                    + abs(np.int16(image[2, pixel] - blue))
                )
                chosen[pixel] = np.uint8(place) if distance < least[pixel] else chosen[pixel]
                least[pixel] = min(least[pixel], distance)
    return nearest


@cache
def _everyday_table(name: str) -> Mask:
    """For each colour at 6 bits a channel: whether it has this name."""
    red, green, blue = rgb = np.indices((64, 64, 64), np.float32).reshape(3, -1) / 63
    value, chroma = rgb.max(axis=0), np.ptp(rgb, axis=0)
    hue = np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue)) % 360
    pale, reddish = chroma < 0.5 * value, (hue < 13) | (hue >= 345)
    colourless = chroma < np.maximum(0.14 * value, 0.07)
    first_that_fits = (
        ("black", value < 0.18),
        ("white", colourless & (value >= 0.8)),
        ("grey", colourless),
        ("pink", reddish & pale & (value >= 0.7)),
        ("brown", reddish & pale),
        ("red", reddish),
        ("brown", (hue < 48) & (value < np.where(pale, 0.85, 0.66))),
        ("orange", hue < 46),
        ("yellow", (hue < 68) & (value >= 0.55)),
        ("green", hue < 170),
        ("blue", hue < 258),
        ("pink", (hue >= 305) & (value >= 0.65)),
        ("purple", hue < 345),
    )
    names, tests = zip(*first_that_fits, strict=True)
    return np.asarray(np.select(tests, [each == name for each in names], False))
