"""Runs an image as a container engine would: read-only, unprivileged, each in its own network.

The networks are joined to each other and to nothing else, so there is no way to the internet.
"""

import secrets
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import psutil

from tests.tools import from_conda_forge, from_debian, run


class Host:
    """A network namespace with one address: a pod, or a container of Compose."""

    def __init__(self, network, namespace, address):
        self.address = address
        self.output = network.folder / f"{namespace}.log"
        self._network, self._namespace = network, namespace
        self._process = None

    def enter(self, *command):
        """The command for a program of this machine, run in this network."""
        return ["ip", "netns", "exec", self._namespace, *map(str, command)]

    def start(self, command, environment=(), mounts=(), user=None):
        """`mounts` holds a folder, its place and whether it is writable, for each volume."""
        image = self._network.image
        user = image.user if user is None else user
        environment = image.environment | dict(environment)
        environment["PATH"] += ":/opt/valkey/bin"
        # Valkey's own image cannot be pulled without a registry, so its programs are lent.
        valkey = from_conda_forge("valkey-server 9.*").parent
        mounts = [
            *mounts,
            (valkey, "/opt/valkey", False),
            (self._network.hosts, "/etc/hosts", False),
        ]
        self._sandbox = self.enter(
            *("bwrap", "--bind", image.root, "/", "--dev", "/dev", "--proc", "/proc"),
            *("--perms", "1777", "--tmpfs", "/dev/shm"),
            *(
                w
                for at, to, writes in mounts
                for w in ("--bind" if writes else "--ro-bind", at, to)
            ),
            *("--remount-ro", "/", "--unshare-pid", "--as-pid-1", "--chdir", "/", "--clearenv"),
            *(word for item in environment.items() for word in ("--setenv", *item)),
            *("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--no-new-privs"),
        )
        with self.output.open("w") as output:
            self._process = subprocess.Popen(
                [*self._sandbox, *command], stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        return self

    def passes(self, command):
        """Whether a command succeeds in the container, which must still be running."""
        self.check_running()
        return subprocess.run([*self._sandbox, *command], capture_output=True).returncode == 0

    def check_running(self):
        assert self._process.poll() is None, self.output.read_text()

    def finish(self):
        """Waits for its success, and returns what it printed."""
        assert self._process.wait(240) == 0, self.output.read_text()
        return self.output.read_text()

    def signal(self, number):
        if self._process and self._process.poll() is None:
            for first in psutil.Process(self._process.pid).children():
                first.send_signal(number)

    def close(self):
        self.signal(9)
        if self._process:
            self._process.wait()
        run("ip", "netns", "delete", self._namespace)


class Network:
    def __init__(self, image, folder):
        from_debian("bubblewrap", "iproute2")
        self.image, self.folder = image, folder
        self.hosts = folder / "hosts"
        self.hosts.write_text("127.0.0.1 localhost\n")
        self.volumes = defaultdict(self.empty_folder)
        self._switch = f"lookalike-{secrets.token_hex(4)}"
        self._members = []
        run("ip", "netns", "add", self._switch)
        run("ip", "-n", self._switch, "link", "add", "name", "switch", "up", "type", "bridge")

    def add_host(self, *names):
        number = len(self._members) + 1
        namespace, address, port = (
            f"{self._switch}-{number}",
            f"198.51.100.{number}",
            f"port{number}",
        )
        run("ip", "netns", "add", namespace)
        self._members.append(Host(self, namespace, address))
        cable = f"link add name {port} up master switch type veth peer name eth0 netns {namespace}"
        run("ip", "-n", self._switch, *cable.split())
        setup = f"address add {address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n"
        run("ip", "-n", namespace, "-batch", "-", input=setup)
        with self.hosts.open("a") as hosts:
            hosts.writelines(f"{address} {name}\n" for name in names)
        return self._members[-1]

    def empty_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o777)
        return folder

    def close(self):
        for host in self._members:
            host.close()
        run("ip", "netns", "delete", self._switch)
