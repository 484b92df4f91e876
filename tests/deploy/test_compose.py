"""The Compose file, as Compose reads it."""

from itertools import pairwise

import pytest

from tests.deploy.durability import DURABLE_REDIS
from tests.tools import run


def test_it_does_not_start_without_keys(compose_config):
    with pytest.raises(AssertionError, match=r"run docker/keys\.sh first"):
        compose_config()


def test_keys_are_made_once_and_kept_private(docker_folder):
    run(docker_folder / "keys.sh")
    keys = (docker_folder / ".env").read_text()
    run(docker_folder / "keys.sh")
    assert (docker_folder / ".env").read_text() == keys
    assert (docker_folder / ".env").stat().st_mode & 0o077 == 0
    assert len({line.partition("=")[2] for line in keys.splitlines()}) == 4


def test_only_the_api_and_the_page_are_published_and_only_on_loopback(
    docker_folder, compose_config
):
    run(docker_folder / "keys.sh")
    services = compose_config()["services"]
    published = {
        (name, port["host_ip"]) for name in services for port in services[name].get("ports", [])
    }
    assert published == {("orchestrator", "127.0.0.1"), ("web", "127.0.0.1")}
    assert all(service["read_only"] for service in services.values())
    assert not services["web"]["networks"].keys() & services["redis"]["networks"].keys()


def test_redis_syncs_each_write_and_erases_deleted_data(docker_folder, compose_config):
    run(docker_folder / "keys.sh")
    services = compose_config()["services"]
    assert dict(pairwise(services["redis"]["command"])).items() >= DURABLE_REDIS.items()
    assert services["orchestrator"]["environment"]["LOOKALIKE_ERASE_SECONDS"] == "3600"


def test_blobs_are_on_a_volume_unless_a_bucket_is_named(docker_folder, compose_config):
    run(docker_folder / "keys.sh")
    default = compose_config()["services"]
    bucket = compose_config(LOOKALIKE_BLOBS="s3://pictures", AWS_REGION="north")["services"]
    for role in ("extractor", "orchestrator"):
        mounts = {volume["target"]: volume["source"] for volume in default[role]["volumes"]}
        assert mounts[default[role]["environment"]["LOOKALIKE_BLOBS"]] == "blobs"
        settings = bucket[role]["environment"]
        assert (settings["LOOKALIKE_BLOBS"], settings["AWS_REGION"]) == ("s3://pictures", "north")
