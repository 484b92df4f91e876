"""Redis servers on loopback that ask for a password and speak only TLS."""

import subprocess

import platformdirs
import redis

from lookalike_services.cli.local.redis_server import find_redis
from tests.stack import eventually, free_port

PASSWORD = "the-password-of-redis"
SLOTS = 16_384


class RedisNode:
    def __init__(self, folder, certificates, *, clustered):
        self.port, self.bus_port = free_port(), free_port()
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir()
        self.url = f"rediss://127.0.0.1:{self.port}?ssl_ca_certs={certificates / 'ca.crt'}"
        self.client = redis.Redis.from_url(self.url, password=PASSWORD, decode_responses=True)
        (self.folder / "redis.conf").write_text(f"""
            bind 127.0.0.1
            port 0
            tls-port {self.port}
            tls-cert-file {certificates / "tls.crt"}
            tls-key-file {certificates / "tls.key"}
            tls-ca-cert-file {certificates / "ca.crt"}
            tls-auth-clients no
            tls-cluster yes
            tls-replication yes
            requirepass {PASSWORD}
            masterauth {PASSWORD}
            appendonly yes
            logfile log.txt
            repl-diskless-sync-delay 0
            cluster-enabled {"yes" if clustered else "no"}
            cluster-port {self.bus_port}
            cluster-node-timeout 60000
        """)
        self.start()

    def start(self):
        program = find_redis(platformdirs.user_cache_path("lookalike"))
        self.process = subprocess.Popen([program, "redis.conf"], cwd=self.folder)
        eventually(lambda: self.accepts("PING"))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def accepts(self, *command):
        try:
            return self.client.execute_command(*command)
        except redis.RedisError:
            return False

    def meet(self, others):
        for other in others:
            self.client.cluster("MEET", "127.0.0.1", other.port, other.bus_port)

    def is_in_whole_cluster(self):
        return self.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"


def form_cluster(nodes):
    for position, node in enumerate(nodes):
        first, end = (SLOTS * each // len(nodes) for each in (position, position + 1))
        node.client.cluster("SET-CONFIG-EPOCH", position + 1)
        node.client.cluster("ADDSLOTSRANGE", first, end - 1)
        node.meet(nodes[:position])
    eventually(lambda: all(node.is_in_whole_cluster() for node in nodes))
