from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.languages.building import build_go, build_node
from tests.pictures import picture
from tests.tools import from_conda_forge


@pytest.fixture(scope="session", autouse=True)
def tools(tmp_path_factory):
    """Futures, so that fetching and building go on while the services start."""
    with ThreadPoolExecutor() as pool:
        yield {
            "go": pool.submit(build_go, tmp_path_factory.mktemp("go")),
            "node": pool.submit(build_node, tmp_path_factory.mktemp("node")),
            "grpcurl": pool.submit(from_conda_forge, "grpcurl"),
        }


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Ten sizes of one picture in `twins`, more than a batch of others, and a text file."""
    folder = tmp_path_factory.mktemp("photos")
    (folder / "twins").mkdir()
    for number in range(10):
        (folder / "twins" / f"{number}.png").write_bytes(picture(0, (96 + number, 64)))
    for seed in range(1, 61):
        (folder / f"{seed}.png").write_bytes(picture(seed))
    (folder / "notes.txt").write_text("not an image")
    return folder
