"""Small synthetic images, for tests that need no real photos."""

import io

import numpy as np
from PIL import Image


def picture(seed, size=(96, 64), format="PNG", **options):
    """A smooth random picture. Equal seeds give the same picture at any size."""
    cells = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    Image.fromarray(cells).resize(size, Image.BICUBIC).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def write_pictures(folder, names, first_seed=0):
    """A different picture for each name, a PNG whatever the name says."""
    for seed, name in enumerate(names, first_seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture(seed))
    return folder
