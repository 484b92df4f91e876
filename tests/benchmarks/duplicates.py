"""Four views of each object in ukbench, each with a half-size and a quality-40 copy."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image

from tests.benchmarks.measuring import fresh_stack, print_table
from tests.conftest import DATA

COPIES = ("half", "quality-40")


def write_with_copies(views, folder):
    """Each kind in a subfolder, under the view's own name."""
    for kind in ("original", *COPIES):
        (folder / kind).mkdir()
    for view in views:
        shutil.copy(view, folder / "original")
        with Image.open(view) as photo:
            photo.resize((photo.width // 2, photo.height // 2)).save(folder / "half" / view.name)
            photo.save(folder / "quality-40" / view.name, quality=40)
    return folder


def judge(groups):
    """How many copies of each kind are with their original, and how many groups mix views."""
    members = [[Path(id) for id in group.ids] for group in groups]
    found = Counter(
        path.parent.name
        for group in members
        for path in group
        if "original" / Path(path.name) in group
    )
    return found, sum(len({path.name for path in group}) > 1 for group in members)


def main():
    views = sorted((DATA / "ukbench").rglob("*.jpg"))
    with (
        tempfile.TemporaryDirectory() as scratch,
        fresh_stack("classic") as stack,
        stack.client() as client,
    ):
        photos = client.create_collection("default")
        photos.index(write_with_copies(views, Path(scratch)))
        found, mixed = judge(photos.duplicates())
    recalls = [f"{found[kind] / len(views):.1%}" for kind in COPIES]
    header = "Views", *(f"Recall, {kind}" for kind in COPIES), "Groups that mix views"
    print_table(header, [[len(views), *recalls, mixed]])


if __name__ == "__main__":
    main()
