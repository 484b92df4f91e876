"""The whole product on one machine, closed to its other users."""

import fcntl
import os
import secrets
import shutil
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from lookalike_services.cli.local.redis_server import MEMORY_LIMIT, find_redis, redis_command
from lookalike_services.cli.local.supervisor import Child, Supervisor
from lookalike_services.core.errors import ServiceError, StartError
from lookalike_services.runtime.settings import Settings
from lookalike_services.store.database import Database

INTERNAL_ROLES = ("extractor", "retriever", "learner")
# The other settings describe a cluster, and would only break a local stack.
USER_SETTINGS = {"profile", "partitions", "models", "cache_dir", "workers", "log_level"}
DISK_RESERVE_BYTES = 128 * 1024 * 1024


@contextmanager
def running_stack(
    settings: Settings,
    data: Path,
    ports: tuple[int, int],
    keys: list[str],
    report: Callable[[str], None],
) -> Iterator[None]:
    """Serves the API and the web page on `ports` until the block ends."""
    with ExitStack() as cleanup:
        lock = cleanup.enter_context(_locked(data))
        for port, flag in zip(ports, ("--port", "--web-port"), strict=True):
            _check_free(port, flag)
        supervisor = cleanup.enter_context(closing(Supervisor(data / "logs")))
        address = supervisor.sockets / "redis"
        command = redis_command(find_redis(settings.cache_dir), data / "redis", address)
        # Redis holds the lock too, so no second one can open its files while it lives.
        supervisor.start([Child("redis", command, address, inherits=[lock])])
        supervisor.start(_services(settings, supervisor.sockets, ports, keys))

        stopping = threading.Event()
        watcher = threading.Thread(target=_watch, args=(supervisor, data, stopping, report))
        watcher.start()
        cleanup.callback(watcher.join)
        cleanup.callback(stopping.set)
        yield


def _services(
    settings: Settings, sockets: Path, ports: tuple[int, int], keys: list[str]
) -> list[Child]:
    port, web_port = ports
    shared = {
        **settings.model_dump(include=USER_SETTINGS, exclude_none=True),
        "redis_url": f"unix://{sockets}/redis",
        "internal_key": secrets.token_urlsafe(),
        "extractor": f"unix:{sockets}/extractor",
        "retrievers": f"unix:{sockets}/retriever",
        "learner": f"unix:{sockets}/learner",
        "server": f"127.0.0.1:{port}",
    }

    def service(role: str, address: Path | int, **own: str) -> Child:
        listen = f"unix:{address}" if isinstance(address, Path) else f"127.0.0.1:{address}"
        environment = {k: v for k, v in os.environ.items() if not k.startswith("LOOKALIKE_")}
        for name, value in (shared | own | {"listen": listen}).items():
            environment[f"LOOKALIKE_{name.upper()}"] = str(value)
        command = [sys.executable, "-P", "-m", "lookalike_services", "serve", role]
        return Child(role, command, address, environment)

    return [
        *(service(role, sockets / role) for role in INTERNAL_ROLES),
        service("orchestrator", port, api_keys=" ".join(keys)),
        service("web", web_port),
    ]


def _watch(
    supervisor: Supervisor, data: Path, stopping: threading.Event, report: Callable[[str], None]
) -> None:
    database = Database(f"unix://{supervisor.sockets}/redis")
    was_full = False
    while not stopping.wait(0.25):
        for child in supervisor.restart_dead():
            report(f"The {child.name} stopped and was restarted; see {supervisor.log_of(child)}")
            stopping.wait(0.5)
        # Redis exits when it cannot write its file. Refusing new data first keeps it serving.
        is_full = shutil.disk_usage(data).free < DISK_RESERVE_BYTES
        if is_full and not was_full:
            report(f"The disk of {data} is full, so nothing can be added until it has room.")
        if is_full or was_full:
            with suppress(ServiceError):
                database.limit_memory(1 if is_full else MEMORY_LIMIT)
        was_full = is_full


@contextmanager
def _locked(data: Path) -> Iterator[int]:
    for private in (data / "redis", data / "logs"):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data / "redis" / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"another `lookalike up` is using {data}; stop it, or give --data-dir"
            raise StartError(message) from None
        yield lock.fileno()


def _check_free(port: int, flag: str) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise StartError(f"cannot use port {port} ({cause}); choose another with {flag}") from None
