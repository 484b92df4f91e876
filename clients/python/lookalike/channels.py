"""How a gRPC channel to a Lookalike service is set up, and what its errors mean.

The SDK, the orchestrator and the web page's server all call through these.
"""

from typing import Any, NamedTuple

from grpc import RpcError, StatusCode

REASON_TRAILER = "lookalike-reason"

_OPTIONS: dict[str, int | str] = {
    "lb_policy_name": "round_robin",
    "enable_http_proxy": 0,
    "use_local_subchannel_pool": 1,
    "initial_reconnect_backoff_ms": 100,
    "max_reconnect_backoff_ms": 1_000,
    "min_reconnect_backoff_ms": 10_000,  # despite its name, the time allowed to connect
    "dns_min_time_between_resolutions_ms": 1_000,
    # Notices a server whose machine has gone without closing the connection.
    "keepalive_time_ms": 30_000,
    "http2.max_pings_without_data": 0,
}


def channel_options(**own: int | str) -> list[tuple[str, int | str]]:
    """The common options and the caller's own, which it names without the prefix `grpc.`."""
    return [(f"grpc.{name}", value) for name, value in (_OPTIONS | own).items()]


class FailedCall(NamedTuple):
    """A newer server's `reason` may be unknown here, so `code` decides how it is handled."""

    reason: str
    code: StatusCode
    message: str
    was_answered: bool = False  # by the service, rather than by gRPC in its place

    @classmethod
    def of(cls, error: RpcError, server: str) -> FailedCall:
        code, details = error.code(), error.details() or ""
        trailers: Any = error.trailing_metadata() or ()
        for name, value in trailers:
            if name == REASON_TRAILER:
                return cls(value, code, details, was_answered=True)
        match code:
            # A server that is shutting down cancels the calls that it has not begun.
            case StatusCode.UNAVAILABLE | StatusCode.CANCELLED:
                return cls("NO_SERVER", StatusCode.UNAVAILABLE, _why_unreachable(server, details))
            case StatusCode.RESOURCE_EXHAUSTED if "larger than max" in details:
                message = f"the message is too large: {details}"
                return cls("LIMIT_EXCEEDED", StatusCode.INVALID_ARGUMENT, message)
            case StatusCode.RESOURCE_EXHAUSTED:
                return cls("OVERLOADED", code, f"{server} is too busy")
            case StatusCode.DEADLINE_EXCEEDED:
                return cls("TOO_SLOW", code, f"{server} did not answer in time")
            case _:
                message = f"{server}: {code.name}: {details}"
                return cls("INTERNAL_ERROR", StatusCode.INTERNAL, message)


def _why_unreachable(server: str, details: str) -> str:
    if "refused" in details:
        return f"no server is running at {server}; start one with `lookalike up`"
    return f"cannot reach a Lookalike server at {server}: {details}"
