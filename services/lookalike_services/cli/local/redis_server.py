"""Finds or fetches a Redis server, and sets it up so that it loses nothing."""

import asyncio
import re
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from lookalike_services.core.errors import StartError
from lookalike_services.runtime.resources import usable_memory

OLDEST_VERSION = 7
PACKAGE = "valkey-server 9.*"


def memory_limit() -> int:
    return usable_memory() * 3 // 4


def find_redis(cache: Path) -> Path:
    for name in ("valkey-server", "redis-server"):
        if (program := shutil.which(name)) and _major_version(program) >= OLDEST_VERSION:
            return Path(program)
    prefix = cache / "valkey"
    with FileLock(cache / "valkey.lock"):
        if not (prefix / "complete").exists():
            _fetch(prefix, cache / "conda")
            (prefix / "complete").touch()
    return prefix / "bin" / "valkey-server"


def redis_command(program: Path, data: Path, socket: Path) -> list[str]:
    options = {
        "port": 0,
        "unixsocket": socket,
        "dir": data,
        "save": "",
        "appendonly": "yes",
        "appendfsync": "always",
        # Plain commands, which any Redis or Valkey reads; their binary formats have diverged.
        "aof-use-rdb-preamble": "no",
        "aof-load-truncated": "no",  # or it drops a cut file's end, and keeps no copy
        "maxmemory": memory_limit(),
        "maxmemory-policy": "noeviction",
        "hash-max-listpack-value": 8192,  # so that an image's content takes one allocation
    }
    return [str(program), *(word for key in options for word in (f"--{key}", str(options[key])))]


def _major_version(program: str) -> int:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return int(found[1]) if (found := re.search(r"v=(\d+)", banner)) else 0


def _fetch(prefix: Path, downloads: Path) -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [PACKAGE],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # the library's errors share no base class
        raise StartError(
            f"could not fetch Valkey from conda-forge ({error}); install valkey-server or "
            f"redis-server {OLDEST_VERSION} or newer, and try again"
        ) from None
