"""Histograms of hue, saturation and value, with 16 levels each."""

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.features.histograms import per_component


def extract(picture: Picture) -> Floats:
    return per_component(picture.hsv, bins=16)
