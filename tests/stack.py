"""A real `lookalike up` for tests and benchmarks, with its own data, key and ports."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil

from lookalike import Client

LOOKALIKE = [sys.executable, "-m", "lookalike_services"]
_given_ports = set()


def free_port():
    """Never the same twice, since an earlier one may not be bound yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def eventually(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


class Stack:
    def __init__(self, folder, profile="classic", command=None, **settings):
        self.command = command or LOOKALIKE
        self.folder = Path(folder)
        self.port, self.web_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.output = self.folder / "up.txt"
        self.environment = {
            **{name: value for name, value in os.environ.items() if "LOOKALIKE_" not in name},
            **{f"LOOKALIKE_{name.upper()}": str(value) for name, value in settings.items()},
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "LOOKALIKE_SERVER": self.address,
        }
        self.arguments = [
            *("up", "--data-dir", self.folder / "data", "--profile", profile),
            *("--port", str(self.port), "--web-port", str(self.web_port)),
        ]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def key(self):
        return (self.folder / "config" / "lookalike" / "key").read_text().strip()

    @property
    def page(self):
        """The address that signs the owner in."""
        return next(word for word in self.output.read_text().split() if "#key=" in word)

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*self.command, *self.arguments], env=self.environment, stdout=output, stderr=output
            )
        eventually(
            lambda: "#key=" in self.output.read_text() or self.process.poll() is not None, 280
        )
        assert self.process.poll() is None, self.output.read_text()
        return self

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(30)

    def client(self, **options):
        return Client(self.address, api_key=self.key, **options)

    def run(self, *arguments, **options):
        """Runs a command of `lookalike` against this stack."""
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, **options
        )

    def child(self, role):
        """The process of "redis" or of a service."""
        for child in psutil.Process(self.process.pid).children():
            try:
                words = child.cmdline()
            except psutil.NoSuchProcess:  # the web process ends when it is idle
                continue
            is_redis = words and "-server" in Path(words[0].split()[0]).name
            if ("redis" if is_redis else words[-1] if words else None) == role:
                return child
        return None

    def redis(self):
        import redis

        url = self.child("retriever").environ()["LOOKALIKE_REDIS_URL"]
        return redis.Redis.from_url(url)

    def settings(self):
        """The orchestrator's, so that a test can run its code against this stack."""
        from lookalike_services.runtime.settings import Settings

        with mock.patch.dict(os.environ, self.child("orchestrator").environ()):
            return Settings()

    def log(self, role):
        return (self.folder / "data" / "logs" / f"{role}.log").read_text()
