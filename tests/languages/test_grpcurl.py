"""The grpcurl calls of docs/reference/api.md, as they are written there."""

import json
import os
import re

from tests.pictures import picture
from tests.tools import ROOT, run


def test_the_documented_calls_work(tools, stack, tmp_path):
    section = (ROOT / "docs" / "reference" / "api.md").read_text().partition("\n## grpcurl\n")[2]
    setup, *calls = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    for seed, name in enumerate(("cat.jpg", "dog.jpg")):
        (tmp_path / name).write_bytes(picture(seed, format="JPEG"))
    environment = stack.environment | {
        "LOOKALIKE_API_KEY": stack.key,
        "PATH": f"{tools['grpcurl'].result()}:{os.environ['PATH']}",
    }

    listing, *replies = (
        run("bash", "-euo", "pipefail", "-c", setup + call, cwd=tmp_path, env=environment)
        for call in calls
    )

    assert "lookalike.v1.SearchService\n" in listing and "string page_token" in listing
    assert "lookalike_services.internal" not in listing
    created, added, found, counted, deleted = map(json.loads, replies)
    assert created["collection"]["name"] == "pets"
    assert added == {"results": [{"id": "cat.jpg"}, {"id": "dog.jpg"}]}
    assert [hit["image"]["id"] for hit in found["hits"]] == ["dog.jpg"]
    assert counted == {"count": "1"}
    assert deleted == {}
