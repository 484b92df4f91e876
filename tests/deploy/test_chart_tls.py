"""What each pod of the chart gets for TLS between the services."""

import yaml

from tests.deploy.kubernetes import CHART, component
from tests.tools import from_conda_forge, run


def test_the_services_get_the_certificate_and_the_orchestrator_only_its_authority():
    helm = from_conda_forge("kubernetes-helm 4.*") / "helm"
    rendered = run(helm, "template", "demo", CHART, "--set=internalTlsSecret=inner")
    found = {}
    for each in filter(None, yaml.safe_load_all(rendered)):
        if each["kind"] == "Deployment":
            pod = each["spec"]["template"]
            [container] = pod["spec"]["containers"]
            volumes = {volume["name"]: volume.get("secret") for volume in pod["spec"]["volumes"]}
            found[component(pod)] = (
                volumes.get("internal-tls"),
                {
                    variable["name"].removeprefix("LOOKALIKE_INTERNAL_"): variable["value"]
                    for variable in container["env"]
                    if "INTERNAL" in variable["name"] and "value" in variable
                },
            )

    serving = (
        {"secretName": "inner"},
        {"TLS_CERT": "/internal-tls/tls.crt", "TLS_KEY": "/internal-tls/tls.key"},
    )
    calling = (
        {"secretName": "inner", "items": [{"key": "ca.crt", "path": "ca.crt"}]},
        {"CA": "/internal-tls/ca.crt", "TLS_NAME": "demo-internal"},
    )
    assert found == {
        **dict.fromkeys(("extractor", "retriever", "learner"), serving),
        "orchestrator": calling,
        "web": (None, {}),
    }
