"""Synthetic pictures whose colour tells what they are."""

import io

import numpy as np
from PIL import Image

COLOURS = {"red": (205, 40, 35), "green": (40, 170, 60), "blue": (35, 60, 210)}


def scene(seed, *colours):
    """A PNG with a mottled square of each colour, from left to right."""
    mottle = np.random.default_rng([seed, *map(list(COLOURS).index, colours)]).integers
    cells = np.hstack([mottle(-35, 35, (8, 8, 3)) + COLOURS[colour] for colour in colours])
    image = Image.fromarray(cells.astype(np.uint8)).resize((96 * len(colours), 96), Image.BICUBIC)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
