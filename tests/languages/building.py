"""Builds each example in a copy of its folder, with stubs generated from `protos/` alone."""

import os
import shutil
import sys
from pathlib import Path

from tests.tools import ROOT, from_debian, run

LEFTOVERS = shutil.ignore_patterns("generated", "node_modules", "dist")


def build_node(folder):
    """Returns the command that runs the example."""
    source = _copy("node", folder / "clients" / "node")
    run("npm", "ci", "--no-audit", "--no-fund", cwd=source)
    run("npm", "run", "build", cwd=source)
    return ["node", source / "dist" / "example.js"]


def build_go(folder):
    """In GOPATH mode, on Debian's libraries, so that no module proxy is needed."""
    from_debian(
        *("golang-go", "protoc-gen-go", "protoc-gen-go-grpc", "golang-google-grpc-dev"),
        *("golang-google-protobuf-dev", "golang-github-golang-protobuf-1-5-dev"),
    )
    source = _copy("go", folder / "src" / "lookalike")
    run(Path(sys.executable).with_name("buf"), "generate", cwd=source)
    settings = {"GO111MODULE": "off", "GOPATH": f"{folder}:/usr/share/gocode"}
    run("go", "build", "-o", "example", cwd=source, env=os.environ | settings)
    # Debian's grpc-go is older than 1.41, which turned retries on by default.
    return ["env", "GRPC_GO_RETRY=on", source / "example"]


def _copy(language, source):
    shutil.copytree(ROOT / "protos", source.parents[1] / "protos")
    return shutil.copytree(ROOT / "clients" / language, source, ignore=LEFTOVERS)
