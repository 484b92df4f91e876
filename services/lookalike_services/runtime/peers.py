"""Calls from the orchestrator to the replicas of an internal service."""

import json
import re
import ssl
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from lookalike.channels import channel_options
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, StartError
from lookalike_services.runtime.calls import REQUEST_ID_HEADER, current_call
from lookalike_services.runtime.settings import Settings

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
# gRPC tells why it could not connect only in words. The first that match are the cause.
_TLS_PROBLEMS = {
    "certificate has expired": "has a certificate that has expired",
    "CERTIFICATE_VERIFY_FAILED": "has a certificate that LOOKALIKE_INTERNAL_CA does not vouch for",
    "Hostname Verification|not in peer certificate": (
        "has a certificate for another name than its host, or than LOOKALIKE_INTERNAL_TLS_NAME"
    ),
    "WRONG_VERSION_NUMBER": "answers in plain text; give it LOOKALIKE_INTERNAL_TLS_CERT",
}
_PLAIN_TEXT_PROBLEMS = {
    "last error.*(Socket closed|reset by peer|End of TCP stream|Broken pipe)": (
        "does not answer in plain text; if it has TLS, give the orchestrator LOOKALIKE_INTERNAL_CA"
    ),
}


class Peer[Stub]:
    """Passes the current call's deadline and request id on, and the peer's failures back."""

    def __init__(
        self,
        name: str,
        target: str,
        stub: Callable[[grpc.Channel], Stub],
        settings: Settings,
        *headers: tuple[str, str],
    ) -> None:
        channel = _channel(target, settings)
        self.name = name
        self.stub = stub(channel)
        self._problems = _TLS_PROBLEMS if settings.internal_ca else _PLAIN_TEXT_PROBLEMS
        self._health: Any = HealthStub(channel)  # its type stubs list no methods
        first_key = next(iter(settings.internal_key.get_secret_value().split()), "")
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
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            for words, problem in self._problems.items():
                if re.search(words, error.details() or ""):
                    return ServiceError(Reason.SERVICE_UNAVAILABLE, f"the {self.name} {problem}")
        return ServiceError.of_call(error, f"the {self.name}")


def _channel(target: str, settings: Settings) -> grpc.Channel:
    if not settings.internal_ca:
        return grpc.insecure_channel(target, _OPTIONS)
    try:
        ssl.create_default_context(cafile=settings.internal_ca)  # gRPC would fail only each call
    except ssl.SSLError:
        raise StartError(f"internal-ca: {settings.internal_ca} has no PEM certificate") from None
    trust = grpc.ssl_channel_credentials(settings.internal_ca.read_bytes())
    name = settings.internal_tls_name
    options = [*_OPTIONS, ("grpc.default_authority", name)] if name else _OPTIONS
    return grpc.secure_channel(target, trust, options)
