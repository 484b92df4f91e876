"""Checks that indexed files still hold the bytes that were indexed."""

import hashlib
import stat
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from lookalike.images import Image


class State(Enum):
    INTACT = "is not known to have changed"
    CHANGED = "has changed or become unreadable"
    GONE = "has gone"


class DiskCheck(NamedTuple):
    state: State
    identity: tuple[int, int] | None = None  # the same for all paths to one file
    is_link: bool = False


def look_at(images: Sequence[Image]) -> list[DiskCheck]:
    """If none of their folders is on this machine, the index is taken at its word."""
    in_sight = any(Path(each.path).parent.is_dir() for each in images if each.path)
    return [_check(each) if in_sight and each.path else DiskCheck(State.INTACT) for each in images]


def _check(image: Image) -> DiskCheck:
    path = Path(image.path)
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode) or facts.st_size != image.size:
            return DiskCheck(State.CHANGED)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != image.sha256:
                return DiskCheck(State.CHANGED)
    except FileNotFoundError:
        return DiskCheck(State.GONE)
    except OSError:
        return DiskCheck(State.CHANGED)
    return DiskCheck(State.INTACT, (facts.st_dev, facts.st_ino), path.is_symlink())
