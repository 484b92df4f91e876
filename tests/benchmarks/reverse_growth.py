"""The time of a whole reverse search among 10,000 and 100,000 images.

Only 60 of them are photos, whose edits are the queries. The rest come from an archive, each with
160 keypoints drawn from 300 other photos, an eighth of their bits flipped, and a thumbnail.
"""

import hashlib
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lookalike import NewImage, archive
from lookalike.v1.archive_pb2 import ArchiveEntry
from lookalike_services.core.features import THUMBNAIL
from lookalike_services.core.keypoints import STORED_COUNT, join_keypoints
from tests.benchmarks.measuring import fresh_stack, print_table
from tests.benchmarks.photos import real_photos
from tests.edits import edits, jpeg, opened

KEYPOINTS = "keypoints@1"


def exported(client, paths, file):
    photos = client.create_collection(file.stem)
    photos.set_preview_size(512)
    photos.add_many(NewImage(path.name, path.read_bytes()) for path in paths)
    photos.add_feature("keypoints")
    photos.export(file)
    return list(archive._read(file))[:-1]


def fillers(donors, count):
    pool, _ = join_keypoints([each.content[KEYPOINTS] for each in donors])
    dice = np.random.default_rng(0)
    for number in range(count):
        keypoints = pool[dice.integers(len(pool), size=STORED_COUNT)]
        noise = dice.integers(2**64, size=(3, STORED_COUNT, 2), dtype=np.uint64)
        keypoints["code"] ^= np.bitwise_and.reduce(noise)
        donor = donors[number % len(donors)]
        content = {KEYPOINTS: keypoints.tobytes(), THUMBNAIL: donor.content[THUMBNAIL]}
        picture = ArchiveEntry.Picture(image=donor.image, content=content)
        picture.image.id = f"filler-{number}"
        picture.image.sha256 = hashlib.sha256(picture.image.id.encode()).hexdigest()
        yield ArchiveEntry(picture=picture)


def filled(client, real, donors, count, file):
    entries = [*real, *fillers(donors, count - len(real) + 1)]
    archive._write(file, [*entries, ArchiveEntry(end={"entry_count": len(entries)})])
    return client.import_collection(file, f"of-{count}")


def measure(photos, queries):
    photos.reverse_search(queries[0][1])
    waits, found = [], []
    for id, query in queries:
        started = time.perf_counter()
        hits = photos.reverse_search(query).hits
        waits.append(1000 * (time.perf_counter() - started))
        found.append(id in [hit.id for hit in hits])
    return *np.percentile(waits, [50, 95]).tolist(), f"{sum(found)} of {len(found)}"


def main(*counts):
    dice, others = random.Random(0), real_photos("corel1k")
    paths = dice.sample(real_photos("msrc_v2"), 60)
    kinds = [*edits([opened(path) for path in others[:9]]).values()]
    queries = [
        (path.name, jpeg(kinds[number % len(kinds)](opened(path), dice)))
        for number, path in enumerate(paths)
    ]
    with (
        tempfile.TemporaryDirectory() as scratch,
        fresh_stack("classic") as stack,
        stack.client() as client,
    ):
        real = exported(client, paths, Path(scratch, "real"))
        donated = exported(client, dice.sample(others[9:], 300), Path(scratch, "donors"))
        donors = [entry.picture for entry in donated[1:]]
        for count in map(int, counts or (10_000, 100_000)):
            started = time.perf_counter()
            photos = filled(client, real, donors, count, Path(scratch, str(count)))
            row = count, time.perf_counter() - started, *measure(photos, queries)
            print_table(["Images", "Load, s", "p50, ms", "p95, ms", "Originals found"], [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
