"""From a folder to searchable, with nothing cached, and then the same folder again."""

import tempfile
from pathlib import Path

from tests.benchmarks.measuring import fresh_stack, print_table, seconds
from tests.benchmarks.peer import Peer
from tests.benchmarks.photos import write_photos
from tests.conftest import DATA

PHONE_PHOTOS = 200


def compare(name, folder, peer, stack, client):
    files = sorted(folder.rglob("*.jpg"))
    usual = seconds(peer.embed_all, files)
    photos = client.create_collection("default")
    for interface, index in (
        ("SDK", lambda: photos.index(folder)),
        ("command line", lambda: stack.run("index", folder, check=True)),
    ):
        first, again = seconds(index), min(seconds(index) for _ in range(3))
        assert photos.count() == len(files)
        client.delete_collection("default")  # which empties the cache too
        yield name, interface, usual, first, usual / first, 1000 * again, first / again


def main():
    peer = Peer()
    with tempfile.TemporaryDirectory() as scratch:
        cameras = sorted((DATA / "camera").glob("*.jpg"))
        phone = write_photos(Path(scratch), cameras, range(PHONE_PHOTOS), least=0.995, quality=90)
        with fresh_stack("visual") as stack, stack.client() as client:
            rows = [
                *compare("corel1k", DATA / "corel1k", peer, stack, client),
                *compare(f"{PHONE_PHOTOS} photos of 8 to 9 MP", phone, peer, stack, client),
            ]
    header = "Folder", "Through", "Peer, s", "Lookalike, s", "Times as fast"
    print_table([*header, "Unchanged, ms", "Times the first run"], rows)


if __name__ == "__main__":
    main()
