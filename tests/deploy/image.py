"""Builds docker/Dockerfile with buildah, on a base made here so that no registry is needed."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.tools import CACHE, ROOT, from_conda_forge, from_debian, run

TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


class Image(NamedTuple):
    root: Path
    entrypoint: list[str]
    environment: dict[str, str]
    user: int


@contextmanager
def built_image(storage):
    from_debian("buildah", "debootstrap")
    places = (f"--root={storage / 'images'}", f"--runroot={storage / 'run'}")

    def buildah(*arguments):
        return run("buildah", "--storage-driver=vfs", *places, *arguments).strip()

    try:
        base = buildah("from", "scratch")
        buildah("add", base, _debian(), "/")
        # Debian's own Python is too old. This one finds its library wherever it is put.
        buildah("add", base, from_conda_forge("python 3.14.* *_cp314").parent, "/usr/local")
        # The build reaches PyPI as this machine does, and trusts whom it trusts.
        buildah("add", base, TRUSTED, TRUSTED)
        buildah("config", f"--env=SSL_CERT_FILE={TRUSTED}", f"--env=PIP_CERT={TRUSTED}", base)
        buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", base)
        buildah("commit", "--rm", base, "localhost/base")
        buildah(
            *("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"),
            *(f"--file={ROOT / 'docker' / 'Dockerfile'}", "--tag=localhost/lookalike", ROOT),
        )
        config = json.loads(buildah("inspect", "localhost/lookalike"))["OCIv1"]["config"]
        root = Path(buildah("mount", buildah("from", "--pull-never", "localhost/lookalike")))
        environment = dict(each.split("=", 1) for each in config["Env"])
        yield Image(root, config["Entrypoint"], environment, int(config["User"]))
    finally:
        shutil.rmtree(storage)


def _debian():
    base, unfinished = CACHE / "debian", CACHE / "debian-unfinished"
    if not base.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        run("debootstrap", "--variant=minbase", "bookworm", unfinished)
        unfinished.rename(base)
    return base
