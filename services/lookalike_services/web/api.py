"""The public gRPC API, called by method name with a visitor's key."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from lookalike.v1 import collections_pb2, concepts_pb2, folders_pb2, images_pb2, search_pb2
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.calls import REASON_TRAILER
from lookalike_services.runtime.settings import Settings

METHODS: dict[str, MethodDescriptor] = {
    method.name: method
    for contract in (collections_pb2, concepts_pb2, folders_pb2, images_pb2, search_pb2)
    for service in contract.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}

_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
)


class Api:
    """Holds no key, and looks for none: each call shows the one that it is given."""

    def __init__(self, settings: Settings) -> None:
        if settings.server_ca:
            trust = grpc.ssl_channel_credentials(settings.server_ca.read_bytes())
            self._channel = grpc.aio.secure_channel(settings.server, trust, _OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(settings.server, _OPTIONS)

    async def aclose(self) -> None:
        await self._channel.close()

    async def reply(self, name: str, request: Message, key: str) -> Any:
        try:
            return await self._start(name, request, key)
        except grpc.aio.AioRpcError as error:
            raise _explained(error) from None

    async def replies(self, name: str, request: Message, key: str) -> AsyncIterator[Message]:
        call = self._start(name, request, key)
        try:
            async for reply in call:
                yield reply
        except grpc.aio.AioRpcError as error:
            raise _explained(error) from None
        finally:
            call.cancel()

    async def check_key(self, key: str) -> None:
        await self.reply(
            "ListCollections", collections_pb2.ListCollectionsRequest(page_size=1), key
        )

    def _start(self, name: str, request: Message, key: str) -> Any:
        method = METHODS[name]
        stub = self._channel.unary_stream if method.server_streaming else self._channel.unary_unary
        return stub(
            f"/{method.containing_service.full_name}/{name}",
            type(request).SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )(request, metadata=[("authorization", f"Bearer {key}")] if key else [])


def _explained(error: grpc.aio.AioRpcError) -> ServiceError:
    if reason := error.trailing_metadata().get(REASON_TRAILER):
        return ServiceError(Reason[str(reason)], error.details() or "")
    if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return ServiceError(Reason.OVERLOADED, "the server is too busy")
    return ServiceError(Reason.SERVICE_UNAVAILABLE, "the search service does not answer")
