"""Folders that lie in one another, whose files would otherwise be stored once for each."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from lookalike.mirror.plan import Known
from lookalike.scan import path_below
from lookalike.v1.folders_pb2 import Folder

type Images = Mapping[str, Mapping[str, Known]]  # by folder id, then by image id


def path_of(folder: Folder) -> Path:
    return Path(os.fsdecode(folder.path))


def enclosing(
    root: Path, prefix: str | None, folders: Sequence[Folder], images: Images
) -> Folder | None:
    """The mirrored folder that `root` is a part of, unless it is to have ids of its own."""
    used = [folder for folder in folders if images.get(folder.id)]
    if prefix or root in map(path_of, used):
        return None
    outer = [folder for folder in used if path_below(root, path_of(folder))]
    nearest = max((folder.path for folder in outer), key=len, default=None)
    candidates = [folder for folder in outer if folder.path == nearest]
    # Of drives that take turns at one path, it is not known which is there now.
    return candidates[0] if len(candidates) == 1 else None


def adoptable(outer: Folder, folders: Sequence[Folder], images: Images) -> dict[str, Known]:
    """The images of subfolders that were indexed first, with paths as the outer folder has them."""
    held = {image.relative for image in images.get(outer.id, {}).values()}
    adopted: dict[str, Known] = {}
    for folder in folders:
        below = path_below(path_of(folder), path_of(outer))
        if below and not folder.prefix:
            moved = {
                id: image._replace(relative=below + image.relative)
                for id, image in images.get(folder.id, {}).items()
            }
            adopted |= {id: image for id, image in moved.items() if image.relative not in held}
    return adopted


def overlapping(folder: Folder, others: Sequence[Folder]) -> list[Path]:
    path = path_of(folder)
    return [p for p in map(path_of, others) if path_below(p, path) or path_below(path, p)]
