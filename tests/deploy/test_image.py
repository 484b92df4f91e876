"""The image, started just as the Compose file and the chart say. Needs root."""

import json
import shutil
import signal
import sys
import time
from contextlib import closing

import pytest
from huggingface_hub import hf_hub_download

from lookalike_services.extractor.models import MODELS
from tests.certificates import write_certificates
from tests.deploy.containers import Network
from tests.deploy.image import built_image
from tests.deploy.kubelet import Pod, secret_entry
from tests.deploy.kubernetes import component
from tests.pictures import picture
from tests.tools import run

pytestmark = pytest.mark.timeout(2400)
PICTURES = 40


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with built_image(tmp_path_factory.mktemp("buildah")) as built:
        yield built


@pytest.fixture
def network(image, tmp_path):
    with closing(Network(image, tmp_path)) as joined:
        for seed in range(PICTURES):
            (joined.volumes["photos"] / f"{seed}.png").write_bytes(picture(seed))
        yield joined


def lookalike(network, settings, *arguments):
    """Runs a client command from the image, with the photos at /photos, and returns its JSON."""
    mounts = [
        (network.volumes["photos"], "/photos", False),
        (network.volumes["trusted"], "/trusted", False),
        (network.empty_folder(), "/cache", True),
    ]
    printed = (
        network.add_host().start(["lookalike", *arguments, "--json"], settings, mounts).finish()
    )
    return json.loads(printed[printed.index("{") :])


def check_search(network, settings):
    found = lookalike(network, settings, "search", "/photos/7.png", "--limit=100")
    assert found["hits"][0]["id"] == "7.png"
    assert len(found["hits"]) == PICTURES
    return found["hits"]


def page_status(web, key):
    """Asks the web server for the services' status, as the page does."""
    script = (
        "import sys, urllib.request as r\n"
        "headers = {'Authorization': f'Bearer {sys.argv[1]}', 'Content-Type': 'application/json'}\n"
        "call = r.Request('http://127.0.0.1:8080/api/GetStatus', b'{}', headers)\n"
        "print(r.urlopen(call).read().decode())"
    )
    return json.loads(run(*web.enter(sys.executable, "-c", script, key)))


def test_the_image_runs_unprivileged_and_holds_no_build_tools(image):
    assert image.user != 0
    assert not (image.root / "opt" / "uv").exists() and not (image.root / "src").exists()


def test_the_containers_of_the_compose_file_serve_a_search(network, docker_folder, compose_config):
    run(docker_folder / "keys.sh")
    services = compose_config(LOOKALIKE_PROFILE="classic")["services"]
    hosts = {name: network.add_host(name) for name in services}
    for name, service in services.items():
        mounts = [(network.empty_folder(), path, True) for path in service.get("tmpfs", [])]
        mounts += [(network.volumes[v["source"]], v["target"], True) for v in service["volumes"]]
        command = [*([] if name == "redis" else network.image.entrypoint), *service["command"]]
        variables = {k: v for k, v in service.get("environment", {}).items() if v is not None}
        hosts[name].start(command, variables, mounts, service.get("user"))
    for name, service in services.items():
        while "healthcheck" in service and not hosts[name].passes(
            service["healthcheck"]["test"][1:]
        ):
            time.sleep(2)

    key = services["orchestrator"]["environment"]["LOOKALIKE_API_KEYS"]
    settings = {"LOOKALIKE_SERVER": "orchestrator:50051", "LOOKALIKE_API_KEY": key}
    lookalike(network, settings, "index", "/photos")
    check_search(network, settings)
    assert all(service["ready"] for service in page_status(hosts["web"], key)["services"])


def test_the_pods_of_the_chart_index_and_search_with_no_internet(network, release, tmp_path):
    model = MODELS["dinov2"]
    weights = hf_hub_download(model.repository, "model.safetensors", revision=model.revision)
    (folder := network.volumes["weights"] / "dinov2-small").mkdir()
    shutil.copyfile(weights, folder / "model.safetensors")
    tls = write_certificates(tmp_path / "tls", "demo-api", "demo-orchestrator")
    shutil.copyfile(tls / "ca.crt", network.volumes["trusted"] / "ca.crt")
    release.kubectl("create", "secret", "generic", "tls", f"--from-file={tls}")
    one = {"replicas": 1, "maxReplicas": 1}
    release.apply(
        shards=2,
        roles=dict.fromkeys(("orchestrator", "extractor", "retriever", "learner"), one),
        tlsSecret="tls",
        modelsClaim="weights",
        index={"claim": "photos", "pods": 2},
    )
    pods = [(component(pod), Pod(pod, release, network)) for pod in release.pods(10)]
    services = [pod for role, pod in pods if role != "index"]
    for pod in services:
        pod.start()
    for pod in services:
        pod.wait_until_ready()
        assert pod.passes("liveness")

    key = secret_entry(release.objects("secrets")["demo-keys"], "read-only-keys")
    settings = {
        "LOOKALIKE_SERVER": "demo-api:50051",
        "LOOKALIKE_SERVER_CA": "/trusted/ca.crt",
        "LOOKALIKE_API_KEY": key,
    }
    job = [pod for role, pod in pods if role == "index"]
    for pod in job:
        pod.start()
    for pod in job:
        pod.host.finish()
    assert "dinov2" in json.dumps(check_search(network, settings)[0]["votes"])
    job[0].start()  # again and alone, it leaves the other pod's images
    job[0].host.finish()
    check_search(network, settings)
    assert all(each["ready"] for each in page_status(dict(pods)["web"].host, key)["services"])

    for pod in services:
        pod.host.signal(signal.SIGTERM)
    assert not dict(pods)["orchestrator"].passes("readiness")
    for pod in services:
        pod.host.finish()
