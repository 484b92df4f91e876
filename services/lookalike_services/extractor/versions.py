"""Prepares profiles, and tells which version of each feature this installation makes."""

from lookalike_services.core.registry import FEATURES, in_profile
from lookalike_services.extractor import models
from lookalike_services.runtime.settings import Settings


def prepare_profile(settings: Settings, profile: str) -> dict[str, str]:
    """Fetches and builds the profile's models if need be. Returns each feature's version."""
    return {each.name: prepare_feature(settings, each.name) for each in in_profile(profile)}


def prepare_feature(settings: Settings, name: str) -> str:
    """A model's version ends in a digest of its weights, so other weights make other fields."""
    version = str(FEATURES[name].version)
    if name in models.MODELS:
        return f"{version}-{models.prepare(name, settings.models, settings.cache_dir)}"
    return version


def weights_digest(version: str) -> str:
    return version.partition("-")[2]
