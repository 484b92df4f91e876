"""The Helm chart, on a real API server with its controllers."""

from collections import Counter
from itertools import pairwise

import pytest

from tests.deploy.durability import DURABLE_REDIS
from tests.deploy.kubernetes import CHART, component, selects
from tests.stack import eventually

BLOB_ROLES = ("orchestrator", "extractor")
DEFAULT_PODS = Counter(orchestrator=2, extractor=2, retriever=2, learner=2, web=1, redis=1)


def may_call(policies, caller, pod, port):
    """By the rules of NetworkPolicy, for pods of one namespace."""
    own = [p["spec"] for p in policies if selects(p["spec"]["podSelector"]["matchLabels"], pod)]
    return not own or any(
        selects(peer.get("podSelector", {}).get("matchLabels", {}), caller)
        for policy in own
        for rule in policy.get("ingress", [])
        if port in [each["port"] for each in rule["ports"]]
        for peer in rule.get("from") or [{}]
    )


def test_the_namespace_refuses_a_pod_that_is_not_restricted(release):
    with pytest.raises(AssertionError, match='violates PodSecurity "restricted'):
        release.kubectl("run", "plain", "--image=lookalike")


def test_keys_and_data_survive_an_upgrade_and_an_uninstall(release):
    release.helm("lint", "--strict", CHART)
    release.apply()
    assert Counter(map(component, release.pods(10))) == DEFAULT_PODS
    keys = release.objects("secrets")["demo-keys"]["data"]
    assert len(set(keys.values())) == 5
    volumes = {
        n: v["metadata"]["uid"] for n, v in release.objects("persistentvolumeclaims").items()
    }
    assert volumes.keys() == {"data-demo-redis-0", "demo-blobs"}

    release.apply(shards=3, index={"claim": "photos", "pods": 2})
    pods = release.pods(10 + 8 + 2 + 3)  # an orchestrator, a retriever and a learner are replaced
    assert Counter(map(component, pods))["index"] == 2
    release.apply(shards=3, index={"claim": "photos", "pods": 3})
    assert list(release.objects("jobs")) == ["demo-index-3"]
    assert release.objects("secrets")["demo-keys"]["data"] == keys

    release.helm("uninstall", "demo")
    eventually(lambda: not release.objects("pods"))
    release.apply()
    assert release.objects("secrets")["demo-keys"]["data"] == keys
    kept = {name: v["metadata"] for name, v in release.objects("persistentvolumeclaims").items()}
    assert {name: each["uid"] for name, each in kept.items()} == volumes
    assert not any("deletionTimestamp" in each for each in kept.values())


@pytest.mark.parametrize("url", ["", "s3://pictures/lookalike"])
def test_blobs_are_on_one_nodes_volume_or_in_a_bucket(release, url):
    release.apply(blobs={"url": url, "keySecret": "bucket"})
    assert ("demo-blobs" in release.objects("persistentvolumeclaims")) == (not url)
    for pod in release.pods(10):
        [container], needs = pod["spec"]["containers"], component(pod) in BLOB_ROLES
        writable = [m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")]
        variables = {each["name"] for each in container["env"]}
        assert ("/blobs" in writable) == ("affinity" in pod["spec"]) == (needs and not url)
        assert ({"LOOKALIKE_BLOBS", "AWS_SECRET_ACCESS_KEY"} <= variables) == (needs and bool(url))


def test_each_shard_has_a_headless_service_a_budget_and_an_autoscaler(release):
    release.apply(shards=2)
    pods = release.pods(14)
    for name in ("demo-retriever-0", "demo-retriever-1", "demo-learner-0", "demo-learner-1"):
        service = release.objects("services")[name]["spec"]
        budget = release.objects("poddisruptionbudgets")[name]["spec"]
        own = [pod for pod in pods if pod["metadata"]["name"].startswith(f"{name}-")]
        assert len(own) == 2  # by the autoscaler, since the Deployment names no number
        assert service["clusterIP"] == "None"
        for labels in (service["selector"], budget["selector"]["matchLabels"]):
            assert [pod for pod in pods if selects(labels, pod)] == own


def test_network_policies_admit_only_the_callers_that_each_role_has(release):
    release.apply(index={"claim": "photos", "pods": 1})
    pods = {component(pod): pod for pod in release.pods(11)}
    callers = pods | {"stranger": {"metadata": {"labels": {}}}}
    policies = release.objects("networkpolicies").values()

    def admitted(role, port):
        return {name for name in callers if may_call(policies, callers[name], pods[role], port)}

    for role in ("extractor", "retriever", "learner"):
        assert admitted(role, 50051) == {"orchestrator"}
        assert "stranger" in admitted(role, 9090)
    assert admitted("redis", 6379) == {"orchestrator", "extractor", "retriever", "learner"}
    assert admitted("orchestrator", 50051) == admitted("web", 8080) == set(callers)


def test_redis_keeps_its_data_below_its_pods_limit(release):
    release.apply(redis={"memoryMiB": 1000})
    [redis] = release.objects("statefulsets")["demo-redis"]["spec"]["template"]["spec"][
        "containers"
    ]
    assert redis["resources"]["limits"]["memory"] == "1000Mi"
    assert redis["args"][redis["args"].index("--maxmemory") + 1] == "600mb"


@pytest.mark.parametrize(("url", "joint"), [("rediss://redis", "?"), ("rediss://redis?db=0", "&")])
def test_an_external_redis_and_ones_own_keys_replace_the_charts(release, url, joint):
    external = {"url": url, "cluster": True, "caSecret": "redis-ca"}
    release.apply(keysSecret="mine", redis={"external": external})
    [pod, _] = [pod["spec"] for pod in release.pods(9) if component(pod) == "learner"]
    [learner] = pod["containers"]
    settings = {each["name"]: each.get("value") or each["valueFrom"] for each in learner["env"]}
    assert settings["LOOKALIKE_REDIS_URL"] == f"{url}{joint}ssl_ca_certs=/redis/ca.crt"
    assert settings["LOOKALIKE_REDIS_CLUSTER"] == "true"
    assert settings["LOOKALIKE_INTERNAL_KEY"]["secretKeyRef"]["name"] == "mine"
    assert "/redis" in [mount["mountPath"] for mount in learner["volumeMounts"]]
    assert "demo-keys" not in release.objects("secrets")


@pytest.mark.parametrize(
    ("values", "complaint"),
    [({"shards": 17}, "must not exceed partitions"), ({"redis": {"memoryMiB": "4Gi"}}, "plain")],
)
def test_wrong_values_are_refused(release, values, complaint):
    with pytest.raises(AssertionError, match=complaint):
        release.apply(**values)


def test_redis_syncs_each_write_and_erases_deleted_data(release):
    release.apply()
    containers = {component(pod): pod["spec"]["containers"][0] for pod in release.pods(10)}
    assert dict(pairwise(containers["redis"]["args"])).items() >= DURABLE_REDIS.items()
    assert {"name": "LOOKALIKE_ERASE_SECONDS", "value": "3600"} in containers["orchestrator"]["env"]
