"""What happens around every call: its key is checked, and it is traced, counted and reported."""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from prometheus_client import Counter, Histogram
from structlog.contextvars import bound_contextvars

from lookalike.channels import REASON_TRAILER
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.keys import Keys
from lookalike_services.runtime.logs import log

REQUEST_ID_HEADER = "x-request-id"
# Trailers over 8 KiB may be dropped, and a character can take 12 bytes in one.
MESSAGE_CHARACTERS = 600

CALLS = Counter("lookalike_calls", "Calls answered", ["method", "code"])
LATENCY = Histogram(
    "lookalike_call_seconds",
    "Time taken to answer",
    ["method"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
)


@dataclass(frozen=True)
class Call:
    request_id: str
    may_write: bool
    context: grpc.ServicerContext


current_call: ContextVar[Call] = ContextVar("current_call")

type Handler = grpc.RpcMethodHandler[Any, Any]


class CallInterceptor(grpc.ServerInterceptor):
    def __init__(self, keys: Keys, services: Iterable[ServiceDescriptor]) -> None:
        self._keys = keys
        self._writes = {
            f"/{service.full_name}/{method.name}": (
                method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS
            )
            for service in services
            for method in service.methods
        }

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Handler | None],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Handler | None:
        method = handler_call_details.method
        handler = continuation(handler_call_details)
        if handler is None or method.startswith("/grpc.health."):
            return handler
        headers = dict(handler_call_details.invocation_metadata)
        request_id = str(headers.get(REQUEST_ID_HEADER, ""))
        if not re.fullmatch(r"[\w.-]{1,64}", request_id):
            request_id = secrets.token_hex(8)
        try:
            may_write = self._keys.check(
                str(headers.get("authorization", "")), writes=self._writes.get(method, False)
            )
        except ServiceError as refusal:
            return _refusing(method, request_id, refusal)
        return _observed(handler, method, request_id, may_write)


def _refusing(method: str, request_id: str, refusal: ServiceError) -> Handler:
    def refuse(_requests: object, context: grpc.ServicerContext) -> None:
        with _answering(method, Call(request_id, False, context)):
            raise refusal

    # As a streaming handler, it runs before any of the request has been read.
    return grpc.stream_unary_rpc_method_handler(refuse)


def _observed(handler: Any, method: str, request_id: str, may_write: bool) -> Handler:
    shape = "_".join(
        "stream" if streams else "unary"
        for streams in (handler.request_streaming, handler.response_streaming)
    )
    behaviour = getattr(handler, shape)

    def reply(request: object, context: grpc.ServicerContext) -> object:
        with _answering(method, Call(request_id, may_write, context)):
            return behaviour(request, context)

    def replies(request: object, context: grpc.ServicerContext) -> Iterator[object]:
        with _answering(method, Call(request_id, may_write, context)):
            yield from behaviour(request, context)

    observed: Handler = handler._replace(
        **{shape: replies if handler.response_streaming else reply}
    )
    return observed


@contextmanager
def _answering(method: str, call: Call) -> Iterator[None]:
    started = time.perf_counter()
    current_call.set(call)
    failure = None
    with bound_contextvars(request_id=call.request_id, method=method):
        try:
            yield
        except ServiceError as error:
            failure = error
        except Exception:
            if call.context.is_active():  # else the caller left in the middle of its stream
                log.exception("call failed")
            message = f"something went wrong; the server's log has it under {call.request_id}"
            failure = ServiceError(Reason.INTERNAL_ERROR, message)
        seconds = time.perf_counter() - started
        CALLS.labels(method, failure.reason.code.name if failure else "OK").inc()
        LATENCY.labels(method).observe(seconds)
        if failure is None:
            log.debug("answered", seconds=seconds)
            return
        log.info("refused", reason=failure.reason.name, seconds=seconds)
    call.context.set_trailing_metadata(
        ((REASON_TRAILER, failure.reason.name), (REQUEST_ID_HEADER, call.request_id))
    )
    call.context.abort(failure.reason.code, failure.message[:MESSAGE_CHARACTERS])
