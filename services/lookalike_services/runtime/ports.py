"""Opens a port to listen on, or says what holds it."""

import errno
import socket
import time
from contextlib import suppress
from pathlib import Path

from lookalike_services.core.errors import StartError

# Linux lends ports from 32768 up, and so 50051, to outgoing connections. Most are brief.
PATIENCE_SECONDS = 3
_LISTENING = "0A"


class PortInUse(StartError):
    pass


def listen(address: str) -> socket.socket:
    """`address` is HOST:PORT."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return socket.create_server(
                (host.strip("[]"), int(port)), family=family, dualstack_ipv6=host == "[::]"
            )
        except (OSError, OverflowError, ValueError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise StartError(f"cannot listen on {address}: {error}") from None
        if time.monotonic() > deadline:
            raise PortInUse(f"cannot listen on {address}: {_holder(int(port))}")
        time.sleep(0.1)


def wait_until_free(address: str) -> None:
    """For a library that opens the port itself, and judges the address itself."""
    try:
        listen(address).close()
    except PortInUse:
        raise
    except StartError:
        pass


def _holder(port: int) -> str:
    states = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):  # only Linux has these
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines())
            states |= {state for _, local, _, state, *_ in rows if local.endswith(f":{port:04X}")}
    if not states:
        return "the port is in use"
    if _LISTENING in states:
        return "another program listens on that port"
    return "an outgoing connection has that port, until up to a minute after it closes"
