"""Histograms of hue, saturation and value, with 16 levels each."""

from lookalike_services.arrays import Floats
from lookalike_services.extractor.histograms import per_component
from lookalike_services.extractor.picture import Picture


def extract(picture: Picture) -> Floats:
    return per_component(picture.hsv, bins=16)
