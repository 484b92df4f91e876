"""The backup and restore of `lookalike up`, as docs/guides/backups.md gives them."""

import shutil

from tests.pictures import picture
from tests.stack import Stack


def test_a_copy_of_the_data_folder_restores_everything(tmp_path):
    with Stack(tmp_path / "old", workers=1) as stack, stack.client() as client:
        photos = client.create_collection("photos")
        photos.add("a", picture(1), {"caption": "typed"})
        photos.teach("told", rules="some blue")
        before = photos.get("a"), photos.preview("a"), photos.concept("told")
    shutil.copytree(tmp_path / "old" / "data", tmp_path / "new" / "data")
    shutil.rmtree(tmp_path / "old")

    with Stack(tmp_path / "new", workers=1) as stack, stack.client() as client:
        photos = client.collection("photos")
        assert (photos.get("a"), photos.preview("a"), photos.concept("told")) == before
        assert photos.search(picture(1)).hits[0].id == "a"
