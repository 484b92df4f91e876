"""Programs that the tests of deployment and of other languages need, fetched on first use."""

import asyncio
import os
import re
import subprocess
from pathlib import Path

import platformdirs
import pytest
import rattler
from filelock import FileLock

ROOT = Path(__file__).parents[1]
UV = ROOT / ".tools" / "uv" / "bin" / "uv"
CACHE = platformdirs.user_cache_path("lookalike-tests")


def run(*command, **options):
    """Returns what the command printed. If it fails, so does the test, with its complaints."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def from_conda_forge(package):
    """The folder of the package's programs."""
    prefix = CACHE / re.sub(r"\W+", "-", package)

    async def install():
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    with FileLock(f"{prefix}.lock"):
        if not (prefix / "complete").exists():
            asyncio.run(install())
            (prefix / "complete").touch()
    return prefix / "bin"


def from_debian(*packages):
    if subprocess.run(["dpkg", "--status", *packages], capture_output=True).returncode == 0:
        return
    if os.geteuid() != 0:
        pytest.fail(f"first run: sudo apt-get install {' '.join(packages)}")
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"]
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", *packages)
