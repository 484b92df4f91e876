"""The rules for limited keys, on methods that the API may gain."""

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from lookalike_services.core.errors import ServiceError
from lookalike_services.runtime.access import Access

LIMITED = Access(collections={"mine": "1"})


def method_with(*fields):
    file = FileDescriptorProto(name="later.proto", syntax="proto3")
    request = file.message_type.add(name="Request")
    for number, name in enumerate(fields, 1):
        label = "LABEL_REPEATED" if name.endswith("s") else "LABEL_OPTIONAL"
        request.field.add(name=name, number=number, type="TYPE_STRING", label=label)
    file.service.add(name="Later").method.add(
        name="Do", input_type="Request", output_type="Request"
    )
    pool = DescriptorPool()
    pool.Add(file)
    return pool.FindMethodByName("Later.Do")


def check(*, is_first=True, **fields):
    method = method_with(*fields)
    LIMITED.check_method(method)
    LIMITED.check_request(method, GetMessageClass(method.input_type)(**fields), is_first=is_first)


def test_a_new_method_that_names_the_keys_collection_is_open():
    check(collection="mine", source_collection="mine", other_collections=["mine"])
    check(collection="", is_first=False)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"name": "mine"},
        {"collections": ["mine"]},
        {"collection": ""},
        {"collection": "theirs"},
        {"collection": "theirs", "is_first": False},
        {"collection": "mine", "source_collection": "theirs"},
        {"collection": "mine", "other_collections": ["mine", "theirs"]},
    ],
)
def test_any_other_is_closed(fields):
    with pytest.raises(ServiceError, match="it is limited to 'mine'"):
        check(**fields)
