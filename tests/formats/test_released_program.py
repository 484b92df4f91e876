"""Release 0.1.0 writes data and archives. Its SDK then reads them through today's server."""

import json
from pathlib import Path

import pytest

from tests.pictures import write_pictures
from tests.stack import Stack
from tests.tools import CACHE, ROOT, UV, run

RELEASE = "623e19a"
PROGRAM = Path(__file__).with_name("released_program.py")


@pytest.fixture(scope="module")
def released():
    """The folder of that release's programs, with the libraries that it locked."""
    source = CACHE / f"release-{RELEASE}"
    if not (source / "complete").exists():
        source.mkdir(parents=True, exist_ok=True)
        run("git", "archive", "--output", source / "source.tar", RELEASE, cwd=ROOT)
        run("tar", "xf", "source.tar", cwd=source)
        run(UV, "sync", "--frozen", "--no-dev", "--python", "3.14", cwd=source)
        (source / "complete").touch()
    return source / ".venv" / "bin"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    write_pictures(folder / "pictures", [f"{'ab'[n // 20]}/{n}.png" for n in range(40)])
    return folder


@pytest.fixture(scope="module")
def program(released, home):
    return lambda stack, step: json.loads(
        run(released / "python", PROGRAM, step, env=stack.environment, cwd=home)
    )


@pytest.fixture(scope="module")
def before(released, home, program):
    with Stack(home, command=[released / "lookalike"]) as old:
        answers = program(old, "write")
    assert len(answers["images"]) == 81
    assert answers["copies"] == [["a/1.png", "upload"]]
    assert answers["filtered"] == ["a/0.png"]
    return answers


@pytest.fixture(scope="module")
def today(before, home):
    with Stack(home) as stack:
        yield stack


def test_its_data_gives_the_same_answers(program, before, today):
    assert program(today, "read") == before


def test_its_archives_give_the_same_answers(program, before, today):
    """An import trains new maps, which may reorder the hits after the first."""

    def first_hits(answers):
        return answers | {key: answers[key][0] for key in ("by id", "by file")}

    assert first_hits(program(today, "import")) == first_hits(before)


def test_it_goes_on_indexing_and_exporting(program, today, home):
    with today.client() as client:
        photos = client.collection("photos")
        assert client.status("photos").awaiting_preview == 41
        assert photos.preview("a/0.png") == photos.thumbnail("a/0.png")
        assert program(today, "index") == {"updated": 40}
        assert client.status("photos").awaiting_preview == 1  # the upload, which has no file
        assert photos.preview("a/0.png") != photos.thumbnail("a/0.png")

    (home / "pictures" / "a" / "0.png").rename(home / "pictures" / "renamed.png")
    (home / "pictures" / "b" / "39.png").unlink()
    write_pictures(home / "pictures", ["new.png"], first_seed=99)
    assert program(today, "change") == {"counts": [1, 1, 1, 0], "sku": "00123"}


def test_it_refuses_the_new_format_by_name(released, today, home):
    today.stop()
    with Stack(home, command=[released / "lookalike"]) as old:
        complaint = old.run("status", "-c", "photos").stderr
    assert "has format 2" in complaint and "upgrade Lookalike" in complaint
