"""The registry of built-in classifiers, and the profiles that bundle them.

Each name has a module in `extractor/features`. Raise `version` whenever its vectors change.
"""

from dataclasses import dataclass
from typing import Literal

Group = Literal["colour", "texture", "shape", "meaning"]
# How the collection's statistics are applied to a vector before it is compared.
Scaling = Literal["none", "centre", "whiten"]


@dataclass(frozen=True)
class Classifier:
    name: str
    group: Group
    dimensions: int
    scaling: Scaling
    weight: float  # its say in the default vote, relative to the others that vote
    profile: str  # the leanest profile that has it
    version: int = 1


CLASSIFIERS = {
    classifier.name: classifier
    for classifier in (
        Classifier("rgb32", "colour", 96, "whiten", 0, "classic"),
        Classifier("hsv16", "colour", 48, "whiten", 0, "classic"),
        Classifier("ycbcr32", "colour", 96, "whiten", 0, "classic"),
        Classifier("hu", "shape", 7, "whiten", 0, "classic"),
        Classifier("lbp", "texture", 54, "whiten", 7, "classic"),
        Classifier("wavelet", "texture", 24, "whiten", 5, "classic"),
        Classifier("hsv_joint", "colour", 256, "whiten", 25, "classic"),
        Classifier("colour_covariance", "colour", 75, "whiten", 25, "classic"),
        Classifier("texture_covariance", "texture", 133, "whiten", 30, "classic"),
        Classifier("gradients", "shape", 160, "whiten", 8, "classic"),
        Classifier("dinov2", "meaning", 384, "centre", 400, "visual"),
        Classifier("siglip", "meaning", 768, "centre", 800, "text"),
    )
}

PAPER = ("rgb32", "hsv16", "ycbcr32", "hu", "lbp", "wavelet")
# From lean to rich; each includes those before it. `vectors` has only what callers supply.
PROFILES = ("vectors", "classic", "visual", "text")


def in_profile(profile: str) -> list[Classifier]:
    included = PROFILES[: PROFILES.index(profile) + 1]
    return [classifier for classifier in CLASSIFIERS.values() if classifier.profile in included]
