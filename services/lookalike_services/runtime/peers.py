"""Calls from the orchestrator to the replicas of an internal service."""

import json
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from pydantic import SecretStr

from lookalike.channels import channel_options
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.calls import REQUEST_ID_HEADER, current_call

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
_OPTIONS = channel_options(
    service_config=json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}]}),
    max_receive_message_length=limits.REQUEST_BYTES,
    per_rpc_retry_buffer_size=limits.REQUEST_BYTES,
    # Replicas are near, so one that has come or gone can be noticed sooner.
    max_reconnect_backoff_ms=500,
    keepalive_time_ms=10_000,
    keepalive_timeout_ms=10_000,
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
        if error.code() == grpc.StatusCode.UNAUTHENTICATED:
            message = f"the {self.name} refuses the orchestrator's internal key"
            return ServiceError(Reason.SERVICE_UNAVAILABLE, message)
        return ServiceError.of_call(error, f"the {self.name}")
