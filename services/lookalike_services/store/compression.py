"""Shrinks a colour summary without loss, since it is half of what Redis holds of an image."""

import zlib

import numpy as np

from lookalike_services.core.summary import SUMMARY_BYTES


def compress_summary(summary: bytes) -> bytes:
    """Each channel's steps from pixel to pixel are small, and like those of the channel before."""
    steps = np.diff(np.frombuffer(summary, np.uint8).reshape(-1, 3).T, prepend=np.uint8(0))
    compressed = zlib.compress(np.diff(steps, axis=0, prepend=np.uint8(0)).tobytes(), 1, wbits=-15)
    return min(summary, compressed, key=len)


def decompress_summary(stored: bytes) -> bytes:
    """One of full length is plain: it is noise, or of format 1."""
    if len(stored) == SUMMARY_BYTES:
        return stored
    steps = np.frombuffer(zlib.decompress(stored, wbits=-15), np.uint8).reshape(3, -1)
    red, green, blue = steps.cumsum(axis=1, dtype=np.uint8)
    return np.column_stack((red, red + green, red + green + blue)).tobytes()
