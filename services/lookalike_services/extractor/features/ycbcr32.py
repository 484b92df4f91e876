"""Histograms of luma and the two chroma components, with 32 levels each."""

import cv2

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.features.histograms import per_component


def extract(picture: Picture) -> Floats:
    # OpenCV puts Cr before Cb.
    return per_component(picture.small_in(cv2.COLOR_RGB2YCrCb), bins=32, order=(0, 2, 1))
