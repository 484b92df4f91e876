import psutil
import pytest

from lookalike_services.runtime.resources import usable_memory

HOST = psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        (None, {}, HOST),
        ("0::/", {"memory.max": "max"}, HOST),
        ("0::/", {"memory.max": 5000}, 5000),
        ("0::/", {"memory.max": 2 * HOST}, HOST),
        ("0::/a/b", {"a/memory.max": 3000, "a/b/memory.max": "max", "c/memory.max": 9}, 3000),
        ("4:memory:/docker/x\n0::/", {"memory/memory.limit_in_bytes": 7000}, 7000),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": 6000}, 6000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, HOST),
    ],
)
def test_usable_memory_is_the_tightest_limit(tmp_path, membership, files, expected):
    for name, text in (files | ({"cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path, tmp_path / "cgroup") == expected
