"""Reverse search beside pHash and PDQ, on edits of photos from sets that it was not tuned on."""

import random
import sys
from collections import defaultdict

import imagehash
import numpy as np
import pdqhash

from lookalike import NewImage
from tests.benchmarks.measuring import fresh_stack, print_table
from tests.benchmarks.photos import real_photos
from tests.edits import edits, jpeg, opened

SETS = "msrc_v2", "uc_merced", "faces", "grocery/shoppers"
EDITS_OF_EACH = 4


def phash(file):
    return imagehash.phash(opened(file)).hash.reshape(1, -1)


def pdq(file):
    """As it is, and then in the seven other turns and flips."""
    return np.array(pdqhash.compute_dihedral(np.asarray(opened(file)))[0])


def by_hash(hashes_of, most_bits):
    def index(files):
        ids, stored = np.array([*files]), np.array([hashes_of(each)[0] for each in files.values()])
        return lambda query: set(
            ids[(stored != hashes_of(query)[:, None]).sum(axis=2).min(axis=0) <= most_bits]
        )

    return index


def by_lookalike(client):
    def index(files):
        photos = client.create_collection(f"reverse-{len(client.collections())}")
        photos.add_many(NewImage(id, file) for id, file in files.items())
        photos.add_feature("keypoints")
        return lambda query: {hit.id for hit in photos.reverse_search(query).hits}

    return index


def draw(count):
    """Originals and as many strangers, equally from each set, and edits of half the originals."""
    dice = random.Random(1)
    drawn = [path for name in SETS for path in dice.sample(real_photos(name), count // 2)]
    dice.shuffle(drawn)
    files = [("/".join(path.parts[-3:]), path.read_bytes()) for path in drawn]
    kinds = [*edits([opened(path) for path in real_photos("corel1k")[::25]]).items()]
    made = {}
    for number, (id, file) in enumerate(files[: count // 2]):
        for turn in range(EDITS_OF_EACH):
            kind, edit = kinds[(number * EDITS_OF_EACH + turn) % len(kinds)]
            made[kind, id] = jpeg(edit(opened(file), dice))
    return dict(files[:count]), dict(files[count:]), made


def judge(index, originals, strangers, made):
    """By row of the table: whether each try went right."""
    rows = defaultdict(list)
    among_originals = index(originals)
    for (kind, id), file in made.items():
        found = among_originals(file)
        rows[kind].append(id in found)
        rows["Originals found"].append(id in found)
        rows["Edits with no false hit"].append(is_clean(id, found - {id}))
    for id, file in strangers.items():
        rows["Strangers with no hit"].append(is_clean(id, among_originals(file)))
    among_edits = index({f"{kind}: {id}": file for (kind, id), file in made.items()})
    found = {id: among_edits(originals[id]) for id in {id for _, id in made}}
    rows["Edits found from the original"] = [f"{kind}: {id}" in found[id] for kind, id in made]
    return rows


def is_clean(id, false_hits):
    if false_hits:
        print(f"{id} also found {', '.join(sorted(false_hits))}", file=sys.stderr)
    return not false_hits


def main(count=384):
    inputs = draw(int(count))
    with fresh_stack("classic") as stack, stack.client() as client:
        methods = {
            "Lookalike": by_lookalike(client),
            "pHash, 10 of 64 bits": by_hash(phash, 10),
            "PDQ, 8 turns, 31 of 256 bits": by_hash(pdq, 31),
        }
        results = []
        for name, index in methods.items():
            print(name, file=sys.stderr)
            results.append(judge(index, *inputs))
    rows = [
        [row, len(tries), *(f"{np.mean(each[row]):.1%}" for each in results)]
        for row, tries in sorted(results[0].items())
    ]
    print_table(["", "Tries", *methods], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
