"""The stored format's number, and a collection's record of any format as today's."""

from lookalike_services.core.features import DEFAULT_PREVIEW_SIZE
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
    return record
