"""What tells a copy from a similar picture: a stored header, and grids made from the summary."""

import hashlib
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lookalike_services.core.arrays import Pixels
from lookalike_services.core.features import FINGERPRINT as HEADER_FIELD
from lookalike_services.core.features import SUMMARY, THUMBNAIL

LUMA_SIDE = 32
CHROMA_SIDE = 8
FIELDS = (HEADER_FIELD, SUMMARY)
DIGESTED_FIELDS = (*FIELDS, THUMBNAIL)

# Format 1 stored the grids after it, so only the start of the field counts.
HEADER = np.dtype(
    [
        ("width", "<u4"),
        ("height", "<u4"),
        ("checksum", "<u4"),  # of the working pixels of a lossless file; 0 for a lossy one
        ("encoder", "<u4"),  # a checksum of a JPEG's quantization tables; 0 for other formats
        ("has_more_frames", "<u4"),  # of which the cells tell nothing
    ]
)
FINGERPRINT = np.dtype(
    [
        *HEADER.descr,
        ("luma", "u1", LUMA_SIDE**2),  # the mean of each cell of a grid
        ("chroma", "u1", 2 * CHROMA_SIDE**2),  # Cr and Cb by turns, with grey at 128
    ]
)
BLOCK_SIDE = 4
MOST_BLOCK_BYTES = 3 * 2**19
DETAIL_HEAD = struct.Struct("<BI")
_TO_YCRCB = np.array(
    [[0.299, 0.587, 0.114], [0.5, -0.4187, -0.0813], [-0.1687, -0.3313, 0.5]], np.float32
)


def fingerprints_of(contents: Sequence[Mapping[str, bytes]]) -> Pixels:
    """A row of `FINGERPRINT` bytes for each content, which must have the `FIELDS`."""
    headers = b"".join(content[HEADER_FIELD][: HEADER.itemsize] for content in contents)
    cells = np.frombuffer(b"".join(content[SUMMARY] for content in contents), np.uint8)
    ycrcb = cells.reshape(-1, 3).astype(np.float32) @ _TO_YCRCB.T
    block = LUMA_SIDE // CHROMA_SIDE
    chroma = ycrcb[:, 1:].reshape(-1, CHROMA_SIDE, block, CHROMA_SIDE, block, 2).mean(axis=(2, 4))
    parts = (
        np.frombuffer(headers, np.uint8).reshape(-1, HEADER.itemsize),
        ycrcb[:, 0].round().astype(np.uint8).reshape(-1, LUMA_SIDE**2),
        (chroma + 128).round().clip(0, 255).astype(np.uint8).reshape(-1, 2 * CHROMA_SIDE**2),
    )
    return np.hstack(parts)


def header_of(fingerprint: Pixels) -> np.void:
    header: np.void = fingerprint[: HEADER.itemsize].view(HEADER)[0]
    return header


def pixel_digest(content: Mapping[str, bytes]) -> bytes:
    """Equal for files that differ only in their tags.

    Empty if one of the `DIGESTED_FIELDS` is missing, or they show only the first of several frames.
    """
    if not all(field in content for field in DIGESTED_FIELDS):
        return b""
    header = content[HEADER_FIELD][: HEADER.itemsize]
    if np.frombuffer(header, HEADER)["has_more_frames"].any():
        return b""
    return hashlib.sha256(header + content[SUMMARY] + content[THUMBNAIL]).digest()[:12]


class Detail(NamedTuple):
    """What confirming a copy needs to know of the original, and its preview cannot show."""

    step: int  # how coarsely it was compressed, as a JPEG's step for low frequencies; 0 if lossless
    print_height: int = 0  # of the smallest writing on a page, in pixels; 0 for other pictures
    blocks: bytes = b""  # of a page: the mean brightness of each block of pixels, deflated

    def pack(self) -> bytes:
        return DETAIL_HEAD.pack(self.step, self.print_height) + self.blocks

    @classmethod
    def unpack(cls, packed: bytes) -> Detail:
        step, print_height = DETAIL_HEAD.unpack_from(packed)
        return cls(step, print_height, packed[DETAIL_HEAD.size :])
