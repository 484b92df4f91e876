"""Serves the page's files, and its calls of the public API."""

import asyncio
import mimetypes
import signal
import socket
from contextlib import aclosing
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from lookalike_services.core.errors import ServiceError
from lookalike_services.runtime.logs import log
from lookalike_services.runtime.ports import listen
from lookalike_services.runtime.settings import Settings
from lookalike_services.web.api import Api
from lookalike_services.web.bridge import Bridge, refusal

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "worker-src 'none'; require-trusted-types-for 'script'"
)
HEADERS = [
    ("Content-Security-Policy", CONTENT_POLICY),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]


def run(settings: Settings) -> None:
    """Serves until SIGTERM or SIGINT."""
    # Some systems register another type, and browsers then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    # Uvicorn sends the signal again once it has stopped, which would end the process with it.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    asyncio.run(_serve(settings))
    log.info("stopped")


class _DrainingServer(uvicorn.Server):
    drain_seconds = 0.0
    idle_seconds: float | None = None  # after which it ends
    _requests = _idle_ticks = 0

    async def on_tick(self, counter: int) -> bool:
        """Uvicorn asks ten times a second whether to stop."""
        state = self.server_state
        is_used = state.connections or state.total_requests != self._requests
        self._requests = state.total_requests
        self._idle_ticks = 0 if is_used else self._idle_ticks + 1
        is_idle = self.idle_seconds is not None and self._idle_ticks > 10 * self.idle_seconds
        return await super().on_tick(counter) or is_idle

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.sleep(self.drain_seconds)
        await super().shutdown(sockets)


async def _serve(settings: Settings) -> None:
    async with aclosing(Api(settings)) as api:
        config = uvicorn.Config(
            _application(Bridge(api)),
            headers=HEADERS,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            timeout_graceful_shutdown=round(settings.grace_seconds),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
        )
        server = _DrainingServer(config)
        server.drain_seconds = settings.drain_seconds
        if settings.listen.startswith("fd:"):  # its owner starts this again for the next visitor
            listener = socket.socket(fileno=int(settings.listen.removeprefix("fd:")))
            server.idle_seconds = settings.idle_seconds
        else:
            listener = listen(settings.listen)
        # Connections inherit it. Without it, a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log.info("serving", address=settings.listen)
        await server.serve([listener])


def _application(bridge: Bridge) -> Starlette:
    return Starlette(
        routes=[
            Route("/healthz", lambda _: PlainTextResponse("ok")),
            Route("/api/thumbnails", bridge.thumbnails, methods=["POST"]),
            Route("/api/{method}", bridge.call, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
        exception_handlers={
            ServiceError: refusal,
            ClientDisconnect: lambda *_: Response(status_code=400),
        },
    )
