"""Child processes that are restarted when they die, and never outlive this one."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lookalike_services.core.errors import StartError

STOP_SECONDS = 5
# Its input ends when this process does, however that happens. It then kills its process group.
_WATCHDOG = 'read _; rm -rf "$0"; kill -9 0'


@dataclass
class Child:
    name: str
    command: Sequence[str]
    address: Path | int  # a Unix socket or a loopback port, which it opens once it is ready
    environment: Mapping[str, str] | None = None
    inherits: Sequence[int] = ()
    process: subprocess.Popen[bytes] = field(init=False)

    def is_listening(self) -> bool:
        local = isinstance(self.address, Path)
        with socket.socket(socket.AF_UNIX if local else socket.AF_INET) as probe:
            return (
                probe.connect_ex(str(self.address) if local else ("127.0.0.1", self.address)) == 0
            )


class Supervisor:
    def __init__(self, logs: Path) -> None:
        # Owner-only, and short enough for socket paths wherever the data folder is.
        self.sockets = Path(tempfile.mkdtemp(prefix="lookalike-", dir="/tmp"))
        self._logs = logs
        self._children: list[Child] = []
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, self.sockets], stdin=subprocess.PIPE, process_group=0
        )

    def log_of(self, child: Child) -> Path:
        return self._logs / f"{child.name}.log"

    def start(self, children: Sequence[Child]) -> None:
        """Returns when all of them are ready."""
        for child in children:
            self.log_of(child).write_bytes(b"")
            self._launch(child)
            self._children.append(child)
        while starting := [child for child in children if not child.is_listening()]:
            for child in starting:
                if child.process.poll() is not None:
                    last_lines = self.log_of(child).read_text(errors="replace").splitlines()[-8:]
                    raise StartError("\n".join([f"the {child.name} did not start:", *last_lines]))
            time.sleep(0.02)

    def restart_dead(self) -> Iterator[Child]:
        for child in self._children:
            if child.process.poll() is not None:
                self._launch(child)
                yield child

    def close(self) -> None:
        """Stops the services, and then the first child, which they depend on."""
        for children in (self._children[1:], self._children[:1]):
            for child in children:
                child.process.terminate()
            deadline = time.monotonic() + STOP_SECONDS
            for child in children:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(deadline - time.monotonic())
        self._watchdog.communicate()

    def _launch(self, child: Child) -> None:
        with self.log_of(child).open("ab") as log:
            child.process = subprocess.Popen(
                child.command,
                env=child.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=child.inherits,
                process_group=self._watchdog.pid,
            )
