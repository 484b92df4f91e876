"""Prepares features, and tells which versions of them this installation makes."""

from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import field_of
from lookalike_services.core.registry import FEATURES, in_profile
from lookalike_services.extractor import models
from lookalike_services.runtime.settings import Settings


class Versions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._newest: dict[str, FeatureSpec] = {}

    def newest(self, name: str) -> FeatureSpec:
        """Fetches and builds the feature's model if need be."""
        if name not in self._newest:
            self._newest[name] = self._prepare(name)
        return self._newest[name]

    def makes(self, field: str) -> bool:
        name = field.partition("@")[0]
        return name in FEATURES and field == field_of(self.newest(name))

    def _prepare(self, name: str) -> FeatureSpec:
        if name not in FEATURES:
            message = f"there is no feature {name[:64]!r}; this server has {', '.join(FEATURES)}"
            raise ServiceError(Reason.UNKNOWN_CLASSIFIER, message)
        version = str(FEATURES[name].version)
        if name in models.MODELS:  # so that other weights make other fields
            version += f"-{models.prepare(name, self._settings.models, self._settings.cache_dir)}"
        return FeatureSpec(
            name=name,
            version=version,
            dimensions=FEATURES[name].dimensions,
            source=FeatureSpec.SOURCE_BUILT_IN,
        )


def prepare_profile(settings: Settings, profile: str) -> list[str]:
    """Returns the fields of its features."""
    versions = Versions(settings)
    return [field_of(versions.newest(each.name)) for each in in_profile(profile)]


def weights_digest(version: str) -> str:
    return version.partition("-")[2]
