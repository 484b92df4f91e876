"""Histograms of red, green and blue, with 32 levels each."""

from lookalike_services.core.arrays import Floats
from lookalike_services.extractor.decode.picture import Picture
from lookalike_services.extractor.features.histograms import per_component


def extract(picture: Picture) -> Floats:
    return per_component(picture.small, bins=32)
