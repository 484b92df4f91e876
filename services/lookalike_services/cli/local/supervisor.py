"""Child processes that are restarted when they die, and never outlive this one."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lookalike_services.core.errors import StartError

STOP_SECONDS = 5
# Its input ends when this process does, however that happens. It then kills its process group.
_WATCHDOG = 'read _; rm -rf "$0"; kill -9 0'


class ChildFailed(StartError):
    def __init__(self, name: str, output: str) -> None:
        super().__init__("\n".join([f"the {name} did not start:", *output.splitlines()[-8:]]))
        self.output = output


@dataclass(eq=False)
class Child:
    name: str
    command: Sequence[str]
    is_ready: Callable[[], bool]
    environment: Mapping[str, str] | None = None
    inherits: Sequence[int] = ()
    process: subprocess.Popen[bytes] = field(init=False)

    def has_stopped(self) -> bool:
        return self.process.poll() is not None


def is_listening(address: Path | int) -> bool:
    """On a Unix socket, or on a loopback port."""
    if isinstance(address, Path):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(address)) == 0
    with socket.socket() as probe:
        # The probe may be lent the very port that it calls, and so reach itself. That must
        # neither count, nor keep the port from its service.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        target = ("127.0.0.1", address)
        return probe.connect_ex(target) == 0 and probe.getsockname() != target


class Supervisor:
    def __init__(self, logs: Path) -> None:
        # Owner-only, and short enough for socket paths wherever the data folder is.
        self.sockets = Path(tempfile.mkdtemp(prefix="lookalike-", dir="/tmp"))
        self._logs = logs
        self._children: set[Child] = set()
        self._watchdog = subprocess.Popen(
            ["sh", "-c", _WATCHDOG, self.sockets], stdin=subprocess.PIPE, process_group=0
        )

    def log_of(self, child: Child) -> Path:
        return self._logs / f"{child.name}.log"

    def start(self, children: Sequence[Child]) -> None:
        """Returns when all of them are ready. A child that has stopped may be started again."""
        for child in children:
            if child not in self._children:
                self.log_of(child).write_bytes(b"")
        earlier_output = {child: self.log_of(child).stat().st_size for child in children}
        for child in children:
            self.launch(child)
        while starting := [child for child in children if not child.is_ready()]:
            for child in filter(Child.has_stopped, starting):
                output = self.log_of(child).read_bytes()[earlier_output[child] :]
                raise ChildFailed(child.name, output.decode(errors="replace"))
            time.sleep(0.02)

    def stop(self, children: Iterable[Child]) -> None:
        launched = [child for child in children if child in self._children]
        for child in launched:
            child.process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for child in launched:
            try:
                child.process.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                child.process.kill()

    def close(self) -> None:
        self.stop(self._children)
        self._watchdog.communicate()

    def launch(self, child: Child) -> None:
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
        self._children.add(child)
