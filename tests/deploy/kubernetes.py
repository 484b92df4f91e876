"""A real Kubernetes control plane on loopback. It has no node, so its pods stay Pending."""

import json
import os
import secrets
import subprocess

from tests.certificates import write_certificates
from tests.stack import eventually, free_port
from tests.tools import ROOT, from_conda_forge, run

CHART = ROOT / "docker" / "helm"
VERSION = "1.34.*"


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "kubeconfig"
        self._processes = []

    def start(self):
        servers = from_conda_forge(f"kubernetes-server {VERSION}")
        tls = write_certificates(self.folder / "tls", "127.0.0.1")
        etcd, port, token = f"http://127.0.0.1:{free_port()}", free_port(), secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "tls/ca.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.config.touch(mode=0o600)
        self.config.write_text(json.dumps(config))
        self._launch(
            from_conda_forge("etcd") / "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        )
        self._launch(
            servers / "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--tls-cert-file={tls / 'tls.crt'}",
            f"--tls-private-key-file={tls / 'tls.key'}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=test",
            f"--service-account-key-file={tls / 'tls.key'}",
            f"--service-account-signing-key-file={tls / 'tls.key'}",
            "--service-cluster-ip-range=192.0.2.0/24",
        )
        ready = self._kubectl_command("get", "--raw=/readyz")
        eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 120)
        self._launch(
            servers / "kube-controller-manager",
            f"--kubeconfig={self.config}",
            "--secure-port=0",
            "--leader-elect=false",
            "--horizontal-pod-autoscaler-sync-period=1s",
        )

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.wait()

    def kubectl(self, *arguments):
        return run(*self._kubectl_command(*arguments))

    def _kubectl_command(self, *arguments):
        kubectl = from_conda_forge(f"kubernetes-client {VERSION}") / "kubectl"
        return [kubectl, f"--kubeconfig={self.config}", f"--cache-dir={self.folder}", *arguments]

    def _launch(self, program, *arguments):
        with (self.folder / f"{program.name}.log").open("w") as log:
            self._processes.append(
                subprocess.Popen([program, *arguments], cwd=self.folder, stdout=log, stderr=log)
            )


class Release:
    """The chart under the name "demo", in a new namespace that admits only restricted pods."""

    def __init__(self, control_plane):
        self._control_plane = control_plane
        self._namespace = f"test-{secrets.token_hex(4)}"
        self.kubectl("create", "namespace", self._namespace)
        level = "pod-security.kubernetes.io/enforce=restricted"
        self.kubectl("label", "namespace", self._namespace, level)
        eventually(lambda: self.objects("serviceaccounts"))

    def kubectl(self, *arguments):
        return self._control_plane.kubectl(f"--namespace={self._namespace}", *arguments)

    def helm(self, *arguments, **options):
        program = from_conda_forge("kubernetes-helm 4.*") / "helm"
        environment = os.environ | {"KUBECONFIG": str(self._control_plane.config)}
        return run(
            program, f"--namespace={self._namespace}", *arguments, env=environment, **options
        )

    def apply(self, **values):
        self.helm("upgrade", "--install", "demo", CHART, "--values=-", input=json.dumps(values))

    def objects(self, kind):
        """By name."""
        items = json.loads(self.kubectl("get", kind, "--output=json"))["items"]
        return {item["metadata"]["name"]: item for item in items}

    def pods(self, count):
        """Waits until the controllers have made that many, and the API server has admitted them."""
        return eventually(lambda: len(pods := self.objects("pods")) == count and [*pods.values()])


def component(item):
    return item["metadata"]["labels"]["app.kubernetes.io/component"]


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()
