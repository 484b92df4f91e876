"""The Node and Go examples, against the real services."""

import subprocess
from contextlib import closing

import pytest

from tests.languages.proxy import FlakyProxy


@pytest.fixture(params=["node", "go"])
def example(request, tools, stack, folder):
    def run_example(**settings):
        return subprocess.run(
            [*tools[request.param].result(), folder, "twins"],
            env=stack.environment | {"LOOKALIKE_API_KEY": stack.key} | settings,
            capture_output=True,
            text=True,
        )

    return run_example


def check_answers(done):
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith("skipped notes.txt: ")
    added, *lines = done.stdout.splitlines()
    assert added == "added 70 images"
    for kind in ("similar", "match"):
        ids = [line.split()[2] for line in lines if line.startswith(kind)]
        assert len(ids) >= 5 and all(each.startswith("twins/") for each in ids), done.stdout


def test_it_adds_a_folder_searches_and_teaches(example):
    check_answers(example())


def test_it_speaks_tls_and_gives_every_call_a_deadline_and_retries(example, stack, tmp_path):
    with closing(FlakyProxy(stack.address, tmp_path)) as proxy:
        check_answers(example(LOOKALIKE_SERVER=proxy.address, LOOKALIKE_SERVER_CA=proxy.ca))
    assert len(proxy.seconds_allowed) == 5
    assert max(proxy.seconds_allowed.values()) == pytest.approx(120, abs=10)


def test_it_reports_a_wrong_key(example):
    done = example(LOOKALIKE_API_KEY="a-key-that-is-not-known")
    assert done.returncode == 1
    assert "this API key is not valid" in done.stderr
