"""One histogram over hue, saturation and value together, so that it counts actual colours."""

import numpy as np

from lookalike_services.core.arrays import Floats, Pixels
from lookalike_services.core.kernels import kernel
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.features.histograms import hellinger

HUES, SATURATIONS, VALUES = 16, 4, 4


def extract(picture: Picture) -> Floats:
    # Cube roots let small patches of a telling colour count for more than square roots do.
    return hellinger(_count_colours(picture.hsv) ** (2 / 3))


@kernel()
def _count_colours(hsv: Pixels) -> Floats:
    """Each pixel is shared among the eight nearest bins, so a slight tint moves little weight."""
    counts = np.zeros((HUES + 1, SATURATIONS, VALUES), np.float32)
    for row in range(0, hsv.shape[0], 2):
        for column in range(0, hsv.shape[1], 2):
            hue, saturation, value = hsv[row, column]
            h = hue * (HUES / 256)
            # The root spends more bins on the faint colours of which photos mostly consist.
            s = np.sqrt(saturation / 256) * (SATURATIONS - 1)
            v = value * ((VALUES - 1) / 256)
            for i, hue_share in enumerate((1 - h % 1, h % 1)):
                for j, saturation_share in enumerate((1 - s % 1, s % 1)):
                    share = hue_share * saturation_share
                    counts[int(h) + i, int(s) + j, int(v)] += share * (1 - v % 1)
                    counts[int(h) + i, int(s) + j, int(v) + 1] += share * (v % 1)
    counts[0] += counts[HUES]  # hue is a circle
    return counts[:HUES]
