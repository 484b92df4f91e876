"""The ways to install, each into a fresh environment and used from outside the checkout."""

import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests import tools
from tests.pictures import write_pictures
from tests.stack import Stack
from tests.tools import ROOT, UV

PACKAGES = {"lookalike": ROOT / "clients" / "python", "lookalike_services": ROOT / "services"}

SDK_PROGRAM = """
import importlib.util, platform, sys
import google.protobuf
from lookalike import Client
import lookalike.aio

assert not any(map(importlib.util.find_spec, ["numpy", "cv2", "lookalike_services"]))
with Client() as client:
    photos = client.create_collection(sys.argv[1])
    photos.index("pictures")
    photos.update("a.png", {"price": 5})
    photos.teach("mine", yes="a.png", no="b.png")
    photos.export(sys.argv[1])
    copy = client.import_collection(sys.argv[1], sys.argv[1] + "-copy")
    print(copy.search(id="b.png", where={"price": 5}).hits[0].id)
    print(google.protobuf.__version__, platform.python_version())
"""


def install(folder, *requirements, python=sys.executable):
    tools.run(UV, "venv", "--python", python, folder, cwd=folder.parent)
    tools.run(UV, "pip", "install", "--python", folder, *requirements, cwd=folder)
    return folder


def files_in(environment):
    [site] = environment.glob("lib/*/site-packages")
    paths = (path for package in PACKAGES for path in (site / package).rglob("*.*"))
    return {str(path.relative_to(site)) for path in paths if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    write_pictures(folder / "pictures", ["a.png", "b.png"])
    return folder


@pytest.fixture(scope="module")
def from_wheel(outside):
    tools.run(UV, "build", "--wheel", "--out-dir", outside, ROOT)
    return install(outside / "from-wheel", *outside.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(from_wheel, outside):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        patch.chdir(outside)
        with Stack(outside / "stack", command=[from_wheel / "bin" / "lookalike"]) as stack:
            yield stack


def test_the_wheel_indexes_searches_and_serves_its_page(installed):
    installed.run("index", "pictures", check=True)
    found = installed.run("search", "pictures/b.png", "--format", "paths", check=True).stdout
    assert [Path(line).name for line in found.splitlines()] == ["b.png", "a.png"]

    static = ROOT / "services" / "lookalike_services" / "web" / "static"
    for address, file in {"": "index.html", "js/main.js": "js/main.js"}.items():
        with urlopen(f"http://127.0.0.1:{installed.web_port}/{address}") as reply:
            assert reply.read() == (static / file).read_bytes()


def test_git_and_the_wheel_install_the_same_files(from_wheel, outside):
    """So the start that the other test pays for holds for both."""
    from_git = install(outside / "from-git", f"git+{ROOT.as_uri()}")
    committed = {
        name
        for package, folder in PACKAGES.items()
        for name in tools.run(
            "git", "ls-tree", "-r", "--name-only", "HEAD", package, cwd=folder
        ).split()
    }
    assert files_in(from_git) == committed
    # The wheel is of the working tree, which may be ahead of the last commit.
    present = {name for name in committed if any((f / name).exists() for f in PACKAGES.values())}
    assert files_in(from_wheel) >= present
    assert "--profile" in tools.run(from_git / "bin" / "lookalike", "up", "--help", cwd=outside)


@pytest.mark.parametrize(
    ("python", "pins"), [("3.14", ["protobuf==6.31.1", "grpcio==1.75.1"]), ("3.15", [])]
)
def test_the_sdk_works_alone(installed, outside, python, pins):
    """With the oldest of everything that it allows, and with the newest."""
    folder = install(outside / f"sdk-{python}", PACKAGES["lookalike"], *pins, python=python)
    program = (folder / "bin" / "python", "-c", SDK_PROGRAM, python)
    found, protobuf, running = tools.run(*program, env=installed.environment).split()
    assert found == "a.png"
    assert (protobuf == "6.31.1") == bool(pins)
    assert running.startswith(python)
