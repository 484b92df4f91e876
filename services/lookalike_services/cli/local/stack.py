"""The whole product on one machine, closed to its other users."""

import fcntl
import os
import secrets
import select
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from lookalike_services.cli.local.storage import Storage
from lookalike_services.cli.local.supervisor import Child, Supervisor, is_listening
from lookalike_services.core.errors import StartError
from lookalike_services.runtime.ports import listen
from lookalike_services.runtime.settings import Settings

INTERNAL_ROLES = ("extractor", "retriever", "learner")
# The other settings describe a cluster, and would only break a local stack.
USER_SETTINGS = {
    "blobs",
    "custom_models",
    "profile",
    "partitions",
    "models",
    "cache_dir",
    "workers",
    "log_level",
    "sweep_grace_seconds",
    "sweep_share",
}
ERASE_SECONDS = 600
IDLE_SECONDS = 90
WATCH_SECONDS = 0.25


@contextmanager
def running_stack(
    settings: Settings,
    data: Path,
    ports: tuple[int, int],
    keys: list[str],
    report: Callable[[str], None],
    *,
    repair: bool,
) -> Iterator[None]:
    """Serves the API and the web page on `ports` until the block ends. `keys` may write."""
    with ExitStack() as cleanup:
        lock = cleanup.enter_context(_locked(data))
        _listen(ports[0], "--port").close()
        # Held here, so that the web process can end when idle, and no visitor is turned away.
        web_socket = cleanup.enter_context(_listen(ports[1], "--web-port"))
        supervisor = cleanup.enter_context(closing(Supervisor(data / "logs")))
        storage = Storage(settings, data / "redis", lock, supervisor, report)
        storage.open(repair=repair)
        cleanup.callback(storage.close)
        if "blobs" not in settings.model_fields_set:
            settings.blobs = str(data / "blobs")
        services = _services(settings, supervisor.sockets, storage.url, ports[0], web_socket, keys)
        cleanup.callback(supervisor.stop, services)
        supervisor.start(services)

        def restart_stopped() -> None:
            for child in filter(Child.has_stopped, [storage.child, *services]):
                if child is storage.child:
                    storage.start()
                elif child.name == "web" and child.process.returncode == 0:
                    if _has_visitor(web_socket):
                        supervisor.launch(child)
                    continue
                else:
                    supervisor.launch(child)
                log = supervisor.log_of(child)
                report(f"The {child.name} stopped and was restarted; see {log}")
                time.sleep(0.5)

        for task, seconds in (
            (restart_stopped, WATCH_SECONDS),
            (storage.guard_disk, WATCH_SECONDS),
            (storage.erase, settings.erase_seconds or ERASE_SECONDS),
        ):
            cleanup.enter_context(_repeating(task, seconds, report))
        yield


def _services(
    settings: Settings,
    sockets: Path,
    redis_url: str,
    port: int,
    web_socket: socket.socket,
    keys: list[str],
) -> list[Child]:
    shared = {
        **settings.model_dump(include=USER_SETTINGS, exclude_none=True),
        "idle_seconds": settings.idle_seconds or IDLE_SECONDS,
        "redis_url": redis_url,
        "internal_key": settings.internal_key.get_secret_value().strip() or secrets.token_urlsafe(),
        "extractor": f"unix:{sockets}/extractor",
        "retrievers": f"unix:{sockets}/retriever",
        "learner": f"unix:{sockets}/learner",
        "server": f"127.0.0.1:{port}",
    }

    def service(role: str, address: Path | int, **own: str) -> Child:
        own.setdefault(
            "listen", f"unix:{address}" if isinstance(address, Path) else f"127.0.0.1:{address}"
        )
        environment = {k: v for k, v in os.environ.items() if not k.startswith("LOOKALIKE_")}
        for name, value in (shared | own).items():
            environment[f"LOOKALIKE_{name.upper()}"] = str(value)
        command = [sys.executable, "-P", "-m", "lookalike_services", "serve", role]
        return Child(role, command, partial(is_listening, address), environment)

    read_only_keys = settings.read_only_keys.get_secret_value()
    web = service("web", web_socket.getsockname()[1], listen=f"fd:{web_socket.fileno()}")
    web.inherits = [web_socket.fileno()]
    return [
        *(service(role, sockets / role) for role in INTERNAL_ROLES),
        service("orchestrator", port, api_keys=" ".join(keys), read_only_keys=read_only_keys),
        web,
    ]


@contextmanager
def _repeating(
    task: Callable[[], None], seconds: float, report: Callable[[str], None]
) -> Iterator[None]:
    """Runs a task now, and after each pause, until the block ends."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            try:
                task()
            except (StartError, OSError) as error:
                report(f"Error: {error}")
                stopping.wait(30)
            stopping.wait(seconds)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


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


def _has_visitor(listener: socket.socket) -> bool:
    readable, _, _ = select.select([listener], [], [], 0)
    return bool(readable)


def _listen(port: int, flag: str) -> socket.socket:
    try:
        return listen(f"127.0.0.1:{port}")
    except StartError as error:
        raise StartError(f"{error}; choose another with {flag}") from None
