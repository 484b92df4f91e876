"""A user's program, written from the docs of release 0.1.0 and run with that release's SDK.

Usage: python released_program.py write | read | import | index | change
"""

import hashlib
import json
import sys
from dataclasses import asdict

from lookalike import Client, NewImage, Range, Under

NAMES = ("photos", "points")


def write(client):
    photos = client.create_collection("photos", "visual")
    photos.index("pictures")
    photos.update("a/0.png", {"sku": "00123", "price": 12.5, "sale": True, "added": "2024-01-31"})
    photos.add("upload", "pictures/a/1.png", {"price": 30}, {"mine": [1, 2, 3]})
    photos.teach("taught", yes=["a/0.png", "a/1.png"], no=["b/20.png"], attributes="invented")
    photos.teach("alike", yes=["a/2.png", "a/3.png"], no=["b/21.png"])
    photos.teach("told", rules="some blue")
    points = client.create_collection("points", "vectors")
    points.add_many(NewImage(str(n), vectors={"mine": [n, 40 - n, 1]}) for n in range(40))
    for name in NAMES:
        client.collection(name).train()
        client.collection(name).export(f"{name}.lookalike")
    return read(client)


def read(client, prefix=""):
    photos, points = (client.collection(prefix + name) for name in NAMES)
    where = {"price": Range(below=20), "folder": Under("a"), "sale": True}
    concepts = [photos.concept(each.name) for each in photos.concepts()]
    return {
        "images": [asdict(image) for each in (photos, points) for image in each.images()],
        "thumbnails": [hashlib.sha256(photos.thumbnail(i.id)).hexdigest() for i in photos.images()],
        "classifiers": [[each.name, each.dimensions] for each in photos.info().classifiers],
        "filtered": [image.id for image in photos.images(where)],
        "by id": ids(photos.search(id="a/0.png", vote="plain", limit=5)),
        "by file": ids(photos.search("pictures/b/25.png", vote="plain", limit=5)),
        "by vector": ids(points.search(vectors={"mine": [7.2, 32.8, 1]}, vote="plain", limit=3)),
        "copies": [sorted(group.ids) for group in photos.duplicates()],
        "marks": {c.name: [[mark.id, mark.answer] for mark in c.marks] for c in concepts},
        "rules": {concept.name: concept.rules for concept in concepts},
        "matches": {concept.name: sorted(ids(photos.find(concept.name))) for concept in concepts},
    }


def import_(client):
    for name in NAMES:
        client.import_collection(f"{name}.lookalike", f"imported {name}")
    return read(client, "imported ")


def index(client):
    return {"updated": client.collection("photos").index("pictures").updated}


def change(client):
    photos = client.collection("photos")
    report = photos.index("pictures")
    photos.export("again.lookalike")
    again = client.import_collection("again.lookalike", "again")
    counts = [report.added, report.moved, report.removed, len(report.failed)]
    return {"counts": counts, "sku": again.get("renamed.png").metadata["sku"]}


def ids(result):
    return [hit.id for hit in result.hits]


with Client() as connected:
    step = {"write": write, "read": read, "import": import_, "index": index, "change": change}[
        sys.argv[1]
    ]
    print(json.dumps(step(connected)))
