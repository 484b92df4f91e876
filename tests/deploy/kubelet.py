"""Runs an API server's pods, with their own arguments, variables, volumes and probes."""

import base64
import re
import subprocess
import sys
import time

from tests.deploy.kubernetes import selects

_GRPC_PROBE = """
import sys, grpc
from grpc_health.v1 import health_pb2 as pb, health_pb2_grpc
stub = health_pb2_grpc.HealthStub(grpc.insecure_channel(sys.argv[1]))
sys.exit(stub.Check(pb.HealthCheckRequest(service=sys.argv[2]), 5).status != 1)
"""
_HTTP_PROBE = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
_TCP_PROBE = "import sys, socket; socket.create_connection(sys.argv[1].split(':'))"


class Pod:
    def __init__(self, pod, release, network):
        self._pod, self._network = pod, network
        [self._container] = pod["spec"]["containers"]
        self._secrets = release.objects("secrets")
        services = release.objects("services").items()
        self.host = network.add_host(
            *(n for n, s in services if selects(s["spec"]["selector"], pod))
        )

    def start(self):
        container, environment = self._container, {}

        def expanded(text):
            return re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], text)

        for each in container["env"]:
            source = each.get("valueFrom")
            environment[each["name"]] = self._value(source) if source else expanded(each["value"])
        volumes = {each["name"]: self._folder(each) for each in self._pod["spec"]["volumes"]}
        mounts = [
            (volumes[each["name"]], each["mountPath"], not each.get("readOnly"))
            for each in container["volumeMounts"]
        ]
        command = [*container.get("command", self._network.image.entrypoint), *container["args"]]
        user = self._pod["spec"]["securityContext"]["runAsUser"]
        self.host.start(list(map(expanded, command)), environment, mounts, user)

    def passes(self, kind):
        """Whether its "readiness" or "liveness" probe does. A pod without the probe passes."""
        self.host.check_running()
        match self._container.get(f"{kind}Probe"):
            case None:
                return True
            case {"exec": {"command": command}}:
                return self.host.passes(command)
            case {"grpc": probe}:
                script = _GRPC_PROBE, self._address(probe), probe.get("service", "")
            case {"httpGet": probe}:
                script = _HTTP_PROBE, f"http://{self._address(probe)}{probe['path']}"
            case {"tcpSocket": probe}:
                script = _TCP_PROBE, self._address(probe)
        command = self.host.enter(sys.executable, "-c", *script)
        return subprocess.run(command, capture_output=True).returncode == 0

    def wait_until_ready(self):
        while not self.passes("readiness"):
            time.sleep(3)

    def _address(self, probe):
        named = {each["name"]: each["containerPort"] for each in self._container["ports"]}
        return f"{self.host.address}:{named.get(probe['port'], probe['port'])}"

    def _value(self, source):
        if entry := source.get("secretKeyRef"):
            return secret_entry(self._secrets[entry["name"]], entry["key"])
        part, key = re.fullmatch(
            r"metadata\.(\w+)\['(.+)'\]", source["fieldRef"]["fieldPath"]
        ).groups()
        return self._pod["metadata"][part][key]

    def _folder(self, volume):
        if claim := volume.get("persistentVolumeClaim"):
            return self._network.volumes[claim["claimName"]]
        folder = self._network.empty_folder()
        if source := volume.get("secret"):
            secret = self._secrets[source["secretName"]]
            for item in source.get("items") or [{"key": k, "path": k} for k in secret["data"]]:
                (folder / item["path"]).write_text(secret_entry(secret, item["key"]))
        return folder


def secret_entry(secret, key):
    return base64.b64decode(secret["data"][key]).decode()
