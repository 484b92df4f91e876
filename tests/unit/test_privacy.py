"""Libraries that report to their makers unless told otherwise."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from lookalike_services.extractor.models import MODELS

# Ends the process at the import, so that a failure of this test reports nothing either.
RUN_A_MODEL = """
import os, pathlib, sys

class Finder:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()

sys.meta_path.insert(0, Finder)
from lookalike_services.extractor import models, servicer
models.use("dinov2", "digest", pathlib.Path())
models.run("dinov2", "image", None)
"""
DOWNLOAD = """
import pathlib
from lookalike_services.extractor import models
models.prepare("dinov2", None, pathlib.Path("cache"))
"""


def run(script, home, **variables):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], **variables}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)


def test_telemetry_is_off_before_onnx_runtime_loads(tmp_path):
    assert run(RUN_A_MODEL, tmp_path).stdout == "1\n"


def test_the_hub_is_asked_for_the_weights_alone(tmp_path):
    paths = set()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            paths.add(self.path)
            self.send_error(404)

        do_GET = do_POST = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        run(DOWNLOAD, tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
        hub.shutdown()
    model = MODELS["dinov2"]
    assert paths == {f"/{model.repository}/resolve/{model.revision}/model.safetensors"}
