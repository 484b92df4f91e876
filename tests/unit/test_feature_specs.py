"""What a collection's record says of its features."""

from lookalike_services.core.features import features_of, vector_fields
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.store.formats import upgraded


def test_format_1_keeps_its_versions_and_the_revision_that_its_maps_were_trained_on():
    versions = {"dinov2": "1-abc", "hu": "1"}
    old = CollectionRecord(format=1, versions=versions, supplied={"mine": 5}, revision=2)
    record = upgraded(old.SerializeToString())
    sizes = [(name, each.dimensions) for name, each in features_of(record).items()]
    assert sizes == [("hu", 7), ("dinov2", 384), ("mine", 5)]
    assert vector_fields(record) == {"hu": "hu@1", "dinov2": "dinov2@1-abc"}
    assert record.revision == 2 and upgraded(record.SerializeToString()) == record
