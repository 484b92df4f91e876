import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from contextvars import Context
from types import SimpleNamespace

import grpc
import pytest
from grpc import StatusCode

from lookalike import Client
from lookalike.v1.collections_pb2 import ListCollectionsRequest
from lookalike.v1.collections_pb2_grpc import CollectionServiceStub
from lookalike.v1.errors_pb2 import Failure
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.calls import Call, current_call
from lookalike_services.runtime.peers import Peer
from lookalike_services.runtime.settings import Settings
from lookalike_services.web.api import Api
from tests.refusals import refused
from tests.tools import ROOT


def test_the_contract_lists_every_reason_under_its_status_code():
    contract = (ROOT / "protos/lookalike/v1/errors.proto").read_text()
    documented = {}
    for code, rest in re.findall(r"^//   ([A-Z_]*) +([A-Z].*)$", contract, re.MULTILINE):
        current = code or list(documented.values())[-1]
        documented |= dict.fromkeys(re.findall(r"[A-Z_]{4,}", rest), current)
    assert documented == {reason.name: reason.code.name for reason in Reason}


@pytest.fixture
def newer_server():
    """Refuses calls with a reason of the future, under each code that is put into the list."""
    codes = []

    def answer(_request, context):
        if codes:
            context.set_trailing_metadata([("lookalike-reason", "MOON_IS_FULL")])
            context.abort(codes.pop(0), "wait for it to wane")
        return b""

    methods = {"ListCollections": grpc.unary_unary_rpc_method_handler(answer)}
    handler = grpc.method_handlers_generic_handler("lookalike.v1.CollectionService", methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"127.0.0.1:{port}", codes
    server.stop(None)


def test_the_sdk_handles_a_newer_reason_by_its_code(newer_server):
    address, codes = newer_server
    with Client(address, api_key="") as client:
        codes += [StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED]
        assert client.collections() == []
        codes += [StatusCode.NOT_FOUND]
        with refused("MOON_IS_FULL", "wane"):
            client.collections()


def test_the_orchestrator_and_the_page_pass_a_newer_reason_on(newer_server):
    address, codes = newer_server
    peer = Peer("learner", address, CollectionServiceStub, Settings())

    def as_the_orchestrator():
        current_call.set(Call("1", SimpleNamespace(time_remaining=lambda: 60)))
        peer.call(peer.stub.ListCollections, ListCollectionsRequest())

    async def as_the_page():
        async with aclosing(Api(Settings(server=address))) as api:
            await api.check_key("")

    for call, arguments in ((Context().run, as_the_orchestrator), (asyncio.run, as_the_page())):
        codes += [StatusCode.NOT_FOUND]
        with pytest.raises(ServiceError) as caught:
            call(arguments)
        assert caught.value.failure() == Failure(
            reason="MOON_IS_FULL", message="wait for it to wane"
        )
        assert caught.value.reason.code == StatusCode.NOT_FOUND


def test_a_newer_reason_fails_one_item_of_a_batch_alone():
    error = ServiceError.of(failure := Failure(reason="MOON_IS_FULL", message="wait"))
    assert error.reason.is_callers_fault
    assert error.failure() == failure
