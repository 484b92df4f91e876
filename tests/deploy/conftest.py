import json
import shutil
from contextlib import closing

import pytest

from tests.deploy.kubernetes import ControlPlane, Release
from tests.tools import ROOT, from_conda_forge, run

DOCKER = ROOT / "docker"


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with closing(ControlPlane(tmp_path_factory.mktemp("kubernetes"))) as running:
        running.start()
        yield running


@pytest.fixture
def release(control_plane):
    return Release(control_plane)


@pytest.fixture
def docker_folder(tmp_path):
    """A copy, in which keys can be made."""
    return shutil.copytree(DOCKER, tmp_path / "docker", ignore=shutil.ignore_patterns(".env"))


@pytest.fixture
def compose_config(docker_folder):
    """Returns the Compose file as Compose itself reads it, given these variables."""
    command = [from_conda_forge("docker-compose") / "docker-compose", "config", "--format=json"]
    return lambda **variables: json.loads(run(*command, cwd=docker_folder, env=variables))
