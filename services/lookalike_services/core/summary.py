"""The size of a colour summary: the whole picture as a small square of RGB pixels."""

SUMMARY_SIDE = 32
SUMMARY_BYTES = SUMMARY_SIDE * SUMMARY_SIDE * 3
