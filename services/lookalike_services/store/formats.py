"""The stored format's number, and a collection's record of any format as today's."""

from collections.abc import Mapping

from lookalike.v1.collections_pb2 import FeatureSpec
from lookalike_services.core.features import DEFAULT_PREVIEW_SIZE, supplied_spec
from lookalike_services.core.registry import registered
from lookalike_services.internal.v1.records_pb2 import CollectionRecord

# Raise this, with a migration, whenever stored data changes its meaning.
FORMAT = 2


def upgraded(stored: bytes) -> CollectionRecord:
    """One of a newer format is left as it is. `migration.py` upgrades the rest of the data."""
    record = CollectionRecord.FromString(stored)
    if record.format == 1:
        record.format = 2
        record.preview_size = DEFAULT_PREVIEW_SIZE
        record.is_migrating = True
        record.features.extend(specs_of_format_1(record.versions, record.supplied))
        record.versions.clear()
        record.supplied.clear()
    return record


def specs_of_format_1(
    versions: Mapping[str, str], supplied: Mapping[str, int]
) -> list[FeatureSpec]:
    """All are ready: after a change of profile, a feature voted on the images that had it."""
    built_in = [
        FeatureSpec(
            name=name,
            version=version,
            dimensions=registered(name).dimensions,
            source=FeatureSpec.SOURCE_BUILT_IN,
            state=FeatureSpec.STATE_READY,
        )
        for name, version in sorted(versions.items())
    ]
    return built_in + [supplied_spec(*each) for each in sorted(supplied.items())]
