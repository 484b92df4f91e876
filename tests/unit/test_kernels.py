"""Compiled kernels are used again, unless something that went into them has changed."""

import os
import sys

import pytest

from tests.tools import run

KERNEL = "from lookalike_services.core.kernels import kernel\n"
FILES = {
    "__init__": "",
    "unrelated": "",
    "factors": "FACTOR = 2",
    "inner": f"""{KERNEL}from typing import NamedTuple
from loops.factors import FACTOR
class Pair(NamedTuple):
    first: int
    second: int
@kernel()
def scaled(number):
    return FACTOR * number
""",
    "outer": f"""{KERNEL}from loops.inner import Pair, scaled
@kernel()
def total(pair):
    return scaled(pair.first) + pair.second
""",
}
PROGRAM = """
from loops import unrelated
from loops.outer import Pair, total
print(total(Pair(10, 1)), "cached" if total.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    (tmp_path / "loops").mkdir()
    for name, source in FILES.items():
        (tmp_path / "loops" / f"{name}.py").write_text(source)
    return tmp_path / "loops"


def outcome(package, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    return run(sys.executable, "-B", "-c", PROGRAM, cwd=package.parent, env=environment).strip()


def test_the_cache_follows_what_a_kernel_imports_and_nothing_else(package):
    assert outcome(package) == "21 compiled"
    (package / "unrelated.py").write_text("EDITED = True")
    assert outcome(package) == "21 cached"
    (package / "factors.py").write_text("FACTOR = 3")
    assert outcome(package) == "31 compiled"

    (package / "inner.py").rename(package / "renamed.py")
    (package / "outer.py").write_text(FILES["outer"].replace("inner", "renamed"))
    assert outcome(package) == "31 compiled"
    assert len([*package.glob("__pycache__/outer.*.nbi")]) == 1


def test_an_install_that_cannot_be_written_to_works(package, tmp_path):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too
    assert outcome(package, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "21 compiled"
    assert len([*tmp_path.glob("cache/*/*.nbi")]) == 2
    assert outcome(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "21 compiled"


def test_numba_loads_on_the_first_call_and_its_compiler_only_if_needed(package):
    program = """
import sys
from loops.outer import Pair, total
print("numba" in sys.modules, total(Pair(10, 1)), "numba.np.linalg" in sys.modules)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""}
    for expected in ("False 21 True", "False 21 False"):
        output = run(sys.executable, "-B", "-c", program, cwd=package.parent, env=environment)
        assert output.strip() == expected
