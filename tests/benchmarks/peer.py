"""The usual way: Pillow, DINOv2-small in float32 at 224 px on ONNX Runtime, and no server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.full_precision import CORES, dinov2_image, dinov2_pixels


def embed_all(tower, pixels_of, files):
    """One image on each core, which is faster than each image on all cores."""
    with ThreadPoolExecutor(CORES) as pool:
        return np.array(list(pool.map(lambda file: tower(pixels_of(file)), files)))


class Peer:
    def __init__(self):
        self._one_core, self._all_cores = dinov2_image(threads=1), dinov2_image()

    def embed(self, file):
        return self._all_cores(dinov2_pixels(file))

    def embed_all(self, files):
        return embed_all(self._one_core, dinov2_pixels, files)
