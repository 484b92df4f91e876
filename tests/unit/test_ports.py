import socket
import threading

import pytest

from lookalike_services.core.errors import StartError
from lookalike_services.runtime import ports


def test_a_port_that_is_soon_free_is_waited_for():
    holder = socket.create_server(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    threading.Timer(0.2, holder.close).start()
    with ports.listen(f"127.0.0.1:{port}") as listener:
        assert listener.getsockname()[1] == port


def test_what_holds_a_port_is_named(monkeypatch):
    monkeypatch.setattr(ports, "PATIENCE_SECONDS", 0)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as caller,
    ):
        for holder, cause in ((server, "another program"), (caller, "an outgoing connection")):
            with pytest.raises(StartError, match=cause):
                ports.wait_until_free(f"127.0.0.1:{holder.getsockname()[1]}")
