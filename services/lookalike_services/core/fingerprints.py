"""The layout of a fingerprint, which the extractor makes and the orchestrator compares."""

import numpy as np

LUMA_SIDE = 32
CHROMA_SIDE = 8

FINGERPRINT = np.dtype(
    [
        ("width", "<u4"),
        ("height", "<u4"),
        ("checksum", "<u4"),  # of the working pixels of a lossless file; 0 for a lossy one
        ("encoder", "<u4"),  # a checksum of a JPEG's quantization tables; 0 for other formats
        ("has_more_frames", "<u4"),  # of which the cells tell nothing
        ("luma", "u1", LUMA_SIDE**2),  # the mean of each cell of a grid
        ("chroma", "u1", 2 * CHROMA_SIDE**2),
    ]
)
