"""An unused `lookalike up` gives memory back, and still answers."""

from pathlib import Path
from urllib.request import urlopen

import psutil

from tests.pictures import picture
from tests.stack import Stack, eventually


def test_workers_and_the_web_process_end_and_come_back(tmp_path):
    with Stack(tmp_path, idle_seconds=1) as stack, stack.client() as client:
        photos = client.create_collection("default")
        photos.add("one", picture(1))
        eventually(lambda: not stack.child("web"))
        eventually(lambda: len(stack.child("extractor").children()) == 1)  # the resource tracker

        assert [hit.id for hit in photos.search(picture(2)).hits] == ["one"]
        with urlopen(f"http://127.0.0.1:{stack.web_port}/healthz", timeout=60) as reply:
            assert reply.read() == b"ok"
        assert "restarted" not in stack.output.read_text()
        if psutil.LINUX:
            for role in ("orchestrator", "learner", "extractor"):
                assert "llvmlite" not in Path(f"/proc/{stack.child(role).pid}/maps").read_text()
