"""Services on loopback, which find each other by DNS as they do behind headless Services."""

import json
import os
import socket
import subprocess
import urllib.request
from itertools import count

import grpc
from dnslib import QTYPE, RR, A
from dnslib.server import DNSLogger, DNSServer
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client.parser import text_string_to_metric_families

from tests.stack import LOOKALIKE, eventually, free_port


class Replica:
    """One process, on a loopback address of its own."""

    def __init__(self, name, role, settings, host, port, folder):
        self.name, self.role, self.settings, self.host = name, role, settings, host
        self.address = f"{host}:{port}"
        self.health_address, self.metrics_address = f"{host}:{port + 1}", f"{host}:{port + 2}"
        self.output = folder / f"{name}-{host}.log"
        own = {
            "listen": self.address,
            "health_listen": self.health_address,
            "metrics_listen": self.metrics_address,
        }
        environment = {key: value for key, value in os.environ.items() if "LOOKALIKE_" not in key}
        for key, value in (own | settings).items():
            environment[f"LOOKALIKE_{key.upper()}"] = str(value)
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [*LOOKALIKE, "serve", role], env=environment, stdout=output, stderr=output
            )

    def is_healthy(self, service=""):
        with grpc.insecure_channel(self.health_address) as channel:
            try:
                reply = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=5)
            except grpc.RpcError:
                return False
        return reply.status == HealthCheckResponse.SERVING

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.host, int(self.address.partition(":")[2]))) == 0

    def wait_until_ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_healthy(), 280)
        assert self.process.poll() is None, self.output.read_text()

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        with urllib.request.urlopen(f"http://{self.metrics_address}/metrics") as page:
            families = text_string_to_metric_families(page.read().decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def events(self):
        lines = self.output.read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]


class Replicas:
    """Starts and stops replicas. A name resolves to those that have become ready under it."""

    _hosts = (f"127.1.{number // 250}.{number % 250 + 1}" for number in count())

    def __init__(self, folder, **settings):
        self.folder, self.settings = folder, settings
        self.port = min(free_port(), 65_533)
        self._started, self._listed = [], []
        self._dns = DNSServer(self, "127.0.0.1", 0, logger=DNSLogger(logf=lambda _: None))
        self._dns.start_thread()

    def __getitem__(self, name):
        return [replica for replica in self._listed if replica.name == name]

    def __iter__(self):
        return iter(list(self._listed))

    def target(self, name):
        return f"dns://127.0.0.1:{self._dns.server.server_address[1]}/{name}.test:{self.port}"

    def launch(self, name, role, **settings):
        """Returns at once. Pass the replica to `admit`."""
        host = next(self._hosts)
        replica = Replica(name, role, self.settings | settings, host, self.port, self.folder)
        self._started.append(replica)
        return replica

    def another(self, replica):
        return self.launch(replica.name, replica.role, **replica.settings)

    def admit(self, *replicas):
        for replica in replicas:
            replica.wait_until_ready()
            self._listed.append(replica)

    def stop(self, *replicas):
        for replica in replicas:
            self._listed.remove(replica)
            replica.process.terminate()
        for replica in replicas:
            assert replica.process.wait(60) == 0, replica.output.read_text()

    def kill(self, *replicas):
        """Their addresses stay listed, as they do until a probe has failed."""
        for replica in replicas:
            replica.process.kill()
            replica.process.wait()

    def replace_dead(self):
        dead = [replica for replica in self if replica.process.poll() is not None]
        self.admit(*map(self.another, dead))
        self._listed = [replica for replica in self if replica not in dead]

    def close(self):
        self.kill(*self._started)
        self._dns.stop()

    def resolve(self, request, _handler):
        """Called by the DNS server."""
        reply = request.reply()
        if request.q.qtype == QTYPE.A:
            for replica in self[request.q.qname.label[0].decode()]:
                reply.add_answer(RR(request.q.qname, rdata=A(replica.host)))
        return reply


def total(replicas, metric, **labels):
    return sum(replica.metric(metric, **labels) for replica in replicas)
