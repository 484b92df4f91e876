"""Looks for any difference between two pictures that compression and resizing do not explain.

Importing this loads OpenCV and Pillow, which an idle orchestrator does without.
"""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.fingerprints import Detail

PREVIEW_STEP = 4  # as in `Detail`
# Differences are averaged over squares of these sides. For each: the levels of 255 that rounding
# explains, and the share of the local contrast that another way of resizing does.
WINDOWS = {2: (4.0, 0.2), 4: (2.5, 0.08), 10: (1.5, 0.03), 24: (1.5, 0.015)}
NOISE = 3.8  # steps of error that compression may leave, divided by the window's side
COLOUR_WINDOW = 12
MOST_SHIFT = 0.75  # of the mean brightness or colour, in levels
MOST_CONTRAST_GAIN, MOST_SATURATION_GAIN = 0.02, 0.05
LEGIBLE_HEIGHT = 8  # of a line of writing, in pixels
RESAVING_ERROR = 0.5  # in levels, on average
# The least that a changed digit moves some block's mean, in print above and up to this height.
SMALL_PRINT, DIGIT_GAP, SMALL_DIGIT_GAP = 12, 14, 6.5
ENLARGED_DETAIL = 0.5  # of the octave below; a photo has about as much in each
SOURCE_GAIN = 1.12  # how much crisper than its enlargement; no usual way of reducing gives that
OUTLINE_SIDE, OUTLINE_CORRELATION = 384, 0.75

GRAIN = "the grain differs"  # as between two shots of a still scene


@dataclass(frozen=True)
class View:
    """What is kept of an original of `width` by `height` pixels."""

    width: int
    height: int
    encoder: int  # as in the fingerprint
    detail: Detail
    preview: bytes

    @cached_property
    def image(self) -> Image.Image:
        """In YCbCr, as it is coded."""
        image = Image.open(BytesIO(self.preview), formats=["JPEG"])
        image.draft("YCbCr", None)
        return image.convert("YCbCr")

    @cached_property
    def blocks(self) -> Pixels:
        """Empty if there are none, or an archive brought damaged ones."""
        try:
            means = zlib.decompressobj().decompress(self.detail.blocks, self.width * self.height)
        except zlib.error:
            means = b""
        return np.frombuffer(means, np.uint8)

    def cells(self, side: int) -> Pixels:
        """The mean brightness of each cell of a grid, flat."""
        luma = self.image.getchannel(0).resize((side, side), Image.Resampling.BOX)
        return np.asarray(luma).ravel()

    def planes(self, size: tuple[int, int]) -> list[Floats]:
        bands = self.image.resize(size, Image.Resampling.LANCZOS).split()
        return [np.asarray(band, np.float32) for band in bands]


def difference(a: View, b: View) -> str:
    """How they differ, in a few words. Empty if they do not, as far as can be seen."""
    if _have_like_blocks(a, b) and _block_gap(a, b) > _block_error(a, b):
        return "a detail differs"
    size = _common_size(a, b)
    (luma, *chroma), (other_luma, *other_chroma) = a.planes(size), b.planes(size)
    # Ringing round print is clipped at white, which darkens a preview but not the blocks.
    slack = 2 if _have_like_blocks(a, b) else 1
    if slack == 1 and _tones_differ(luma, other_luma, a, b):
        return "brightness or contrast differs"
    if _colours_differ(np.dstack(chroma) - 128, np.dstack(other_chroma) - 128, a, b):
        return "the colours differ"
    if _is_resaved(a, b) and np.abs(luma - other_luma).mean() > slack * RESAVING_ERROR:
        return GRAIN
    return "a detail differs" if _local_excess(luma, other_luma, a, b) > slack else ""


def shows_print(a: View, b: View) -> bool:
    """Whether `difference` would see a changed digit in their smallest writing."""
    is_small = min(a.detail.print_height, b.detail.print_height) <= SMALL_PRINT
    if _have_like_blocks(a, b) and _block_error(a, b) < (
        SMALL_DIGIT_GAP if is_small else DIGIT_GAP
    ):
        return True
    width, _ = _common_size(a, b)
    larger = max(a, b, key=lambda view: (view.width, view.detail.print_height))
    height = larger.detail.print_height * width / larger.width
    return not height or height >= LEGIBLE_HEIGHT + max(a.detail.step, b.detail.step) / 8


def share_outlines(a: View, b: View) -> bool:
    """Whether the fine structure of one is that of the other, whatever their tones."""
    side = min(OUTLINE_SIDE, *_common_size(a, b))
    grids = (view.cells(side).reshape(side, side).astype(np.float32) for view in (a, b))
    one, other = (_mean(grid, 3) - _mean(grid, 9) for grid in grids)
    least = OUTLINE_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other)
    return bool(np.vdot(one, other) > least)


def is_enlargement(large: View, small: View) -> bool:
    """Whether the large one lacks detail beyond the small one's pixels, and is the softer there.

    It can be seen only where the small one has fewer pixels than the large one's preview.
    """
    is_softened = large.image.width < large.width  # by the making of its preview
    if small.width > (0.66 if is_softened else 0.85) * large.image.width:
        return False
    luma, small_luma = (view.image.getchannel(0).convert("F") for view in (large, small))
    reduced = luma.resize(small_luma.size, Image.Resampling.LANCZOS)
    half = max(reduced.width // 2, 1), max(reduced.height // 2, 1)
    beyond, within = _finer_than(luma, reduced.size).std(), _finer_than(reduced, half)
    octaves = min(math.log2(luma.width / small.width), 1)
    most = ENLARGED_DETAIL * math.sqrt(octaves) * (0.8 if is_softened else 1)
    if within.std() < 1 or beyond > most * within.std():
        return False
    gain = np.vdot(_finer_than(small_luma, half), within) / np.vdot(within, within)
    return bool(gain > SOURCE_GAIN)


def _finer_than(luma: Image.Image, size: tuple[int, int]) -> Floats:
    """What reducing it to that size would lose."""
    coarse = luma.resize(size, Image.Resampling.LANCZOS).resize(luma.size, Image.Resampling.LANCZOS)
    return np.asarray(luma, np.float32) - np.asarray(coarse, np.float32)


def _common_size(a: View, b: View) -> tuple[int, int]:
    return min(a.image.size, b.image.size)


def _is_resized(a: View, b: View) -> bool:
    return (a.width, a.height) != (b.width, b.height)


def _is_resaved(a: View, b: View) -> bool:
    """Saving again at the same quality changes next to nothing; another shot or page does."""
    return bool(a.encoder) and a.encoder == b.encoder and not _is_resized(a, b)


def _have_like_blocks(a: View, b: View) -> bool:
    return not _is_resized(a, b) and len(a.blocks) == len(b.blocks) > 0


def _block_gap(a: View, b: View) -> int:
    return int(cv2.absdiff(a.blocks, b.blocks).max())


def _block_error(a: View, b: View) -> float:
    step = math.hypot(a.detail.step, b.detail.step)
    # A lossy file made from another also has the first one's ringing, clipped.
    return 2 + 0.65 * step if a.detail.step and b.detail.step else 1.5 + 0.45 * step


def _noise(a: View, b: View, window: int) -> float:
    """The most that compression moves the mean of a window, at their common size."""
    width, _ = _common_size(a, b)
    sources = [(PREVIEW_STEP, view.image.width) for view in (a, b)]
    sources += [(view.detail.step, view.width) for view in (a, b)]
    # However wide the window, a flat area may be off by a sixteenth of a step.
    return math.hypot(*(step * max(NOISE * width / (window * of), 1 / 9) for step, of in sources))


def _local_excess(one: Floats, other: Floats, a: View, b: View) -> float:
    """The greatest local difference, as a multiple of what is explained."""
    gap, worst = one - other, 0.0
    for window, (rounding, drift) in WINDOWS.items():
        allowed = (
            rounding + _noise(a, b, window) + _is_resized(a, b) * drift * _contrast(one, window)
        )
        worst = max(worst, float((np.abs(_mean(gap, window)) / allowed).max()))
    return worst


def _tones_differ(one: Floats, other: Floats, a: View, b: View) -> bool:
    one, other = _cells(one), _cells(other)
    flat_error = max(a.detail.step, b.detail.step) / 16
    if abs(one.mean() - other.mean()) > MOST_SHIFT + flat_error / 2:
        return True
    return bool(
        abs(one.std() - other.std()) > MOST_CONTRAST_GAIN * one.std() + flat_error / 2 + 0.1
    )


def _colours_differ(one: Floats, other: Floats, a: View, b: View) -> bool:
    # Colour is coded at half the size and with coarser steps.
    noise = _noise(a, b, COLOUR_WINDOW // 3)
    allowed = 2 + 0.6 * noise + 0.15 * _contrast(one, COLOUR_WINDOW)
    if (np.abs(_mean(one - other, COLOUR_WINDOW)) > allowed).any():
        return True
    one, other = _cells(one), _cells(other)
    flat_error = max(a.detail.step, b.detail.step) / 16
    if np.abs((one - other).mean(axis=(0, 1))).max() > MOST_SHIFT + flat_error / 2:
        return True
    vivid, other_vivid = (math.sqrt(np.square(each).mean()) for each in (one, other))
    return abs(vivid - other_vivid) > MOST_SATURATION_GAIN * vivid + 0.15 + flat_error / 3


def _mean(plane: Floats, window: int) -> Floats:
    return np.asarray(cv2.blur(plane, (window, window)), np.float32)


def _contrast(plane: Floats, window: int) -> Floats:
    around = np.ones((window + 2, window + 2), np.uint8)
    return np.asarray(cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, around), np.float32)


def _cells(plane: Floats) -> Floats:
    size = max(plane.shape[1] // 16, 1), max(plane.shape[0] // 16, 1)
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), np.float32)
