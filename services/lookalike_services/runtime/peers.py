"""Calls from the orchestrator to the replicas of an internal service."""

import json
from collections.abc import Callable
from typing import Any, cast

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from pydantic import SecretStr

from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.calls import REASON_TRAILER, REQUEST_ID_HEADER, current_call

SHARD_HEADER = "lookalike-shard"
# Stands in for a caller's missing deadline, which gRPC reports as a number too large to pass on.
LONGEST_CALL_SECONDS = 3600

_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.05s",
    "maxBackoff": "0.5s",
    "backoffMultiplier": 2,
    # A server that is shutting down cancels the calls that it has not begun.
    "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
}
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}],
}
_OPTIONS = (
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_receive_message_length", limits.REQUEST_BYTES),
    ("grpc.per_rpc_retry_buffer_size", limits.REQUEST_BYTES),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    # Notices a replica whose machine has gone without closing the connection.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
)


class Peer[Stub]:
    """Passes the current call's deadline and request id on, and the peer's failures back."""

    def __init__(
        self,
        name: str,
        target: str,
        stub: Callable[[grpc.Channel], Stub],
        key: SecretStr,
        *headers: tuple[str, str],
    ) -> None:
        channel = grpc.insecure_channel(target, _OPTIONS)
        self.name = name
        self.stub = stub(channel)
        self._health: Any = HealthStub(channel)  # its type stubs list no methods
        first_key = next(iter(key.get_secret_value().split()), "")
        self._headers = (("authorization", f"Bearer {first_key}"), *headers)

    def call[Request, Reply](
        self, method: grpc.UnaryUnaryMultiCallable[Request, Reply], request: Request
    ) -> Reply:
        try:
            return method(request, **self._options())
        except grpc.RpcError as error:
            raise self._explain(error) from None

    def start[Request, Reply](
        self, method: grpc.UnaryUnaryMultiCallable[Request, Reply], request: Request
    ) -> Callable[[], Reply]:
        """Begins a call, and returns what waits for its reply."""
        future = method.future(request, **self._options())

        def wait() -> Reply:
            try:
                return future.result()
            except grpc.RpcError as error:
                raise self._explain(error) from None

        return wait

    def is_ready(self) -> bool:
        try:
            reply = self._health.Check(HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
        return bool(reply.status == HealthCheckResponse.SERVING)

    def _options(self) -> dict[str, Any]:
        call = current_call.get()
        return {
            "timeout": min(call.context.time_remaining(), LONGEST_CALL_SECONDS),
            "metadata": (*self._headers, (REQUEST_ID_HEADER, call.request_id)),
        }

    def _explain(self, error: grpc.RpcError) -> ServiceError:
        trailers = dict(cast("tuple[tuple[str, str], ...]", error.trailing_metadata() or ()))
        match trailers.get(REASON_TRAILER), error.code():
            case _, grpc.StatusCode.UNAUTHENTICATED:
                message = f"the {self.name} refuses the orchestrator's internal key"
                return ServiceError(Reason.SERVICE_UNAVAILABLE, message)
            case str(reason), _:
                return ServiceError(Reason[reason], error.details() or "")
            case _, grpc.StatusCode.DEADLINE_EXCEEDED:
                return ServiceError(Reason.TOO_SLOW, f"the {self.name} did not answer in time")
            case _, grpc.StatusCode.RESOURCE_EXHAUSTED:
                return ServiceError(Reason.OVERLOADED, f"the {self.name} is overloaded")
        return ServiceError(Reason.SERVICE_UNAVAILABLE, f"the {self.name} does not answer")
