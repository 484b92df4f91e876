"""How time and memory grow when a collection grows tenfold."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from lookalike import Range, Under
from tests.benchmarks.measuring import fresh_stack, p50, print_table, seconds
from tests.benchmarks.photos import real_photos, write_photos


def measure(stack, client, folder, size, added, empty):
    def held(role):
        return (stack.child(role).memory_info().rss - empty[role]) / size / 1000

    photos = client.collection("default")
    figures = {"Indexing, ms a new image": 1000 * seconds(photos.index, folder) / added}
    figures["Indexing it unchanged, s"] = seconds(photos.index, folder)
    images = list(photos.images())
    ids = [image.id for image in images[:: size // 300]]
    middle = sorted(image.size for image in images)[len(images) // 2]
    for name, where in (
        ("no filter", None),
        ("half pass the filter", {"size": Range(above=middle)}),
        ("1,000 pass the filter", {"folder": Under("003")}),
    ):
        search = p50(lambda each, where=where: photos.search(id=each, where=where), ids)
        figures[f"Search by id, {name}, p50 ms"] = search
    figures["Duplicates, s"] = seconds(photos.duplicates)
    photos.teach("warm", yes=ids[:1])
    for kind in ("resemblance", "invented", "readable"):
        teach = partial(photos.teach, kind, attributes=kind, start_over=True)
        alike = [hit.id for hit in photos.search(id=ids[0], limit=70).hits]
        others = [each for each in ids[1:131] if each not in alike]
        figures[f"Teach 200 examples, `{kind}`, s"] = seconds(teach, alike, others)
        figures[f"Find, `{kind}`, first 100, s"] = seconds(photos.find, kind, limit=100)
    figures["Retriever after all training, KB an image"] = held("retriever")
    figures["Redis, KB an image"] = stack.redis().info("memory")["used_memory"] / size / 1000

    archive = folder.with_name(f"{size}.lookalike")
    figures["Export, s"] = seconds(stack.run, "export", archive, check=True)
    figures["Import, s"] = seconds(stack.run, "import", archive, "--collection", "copy", check=True)
    client.delete_collection("copy")
    stack.stop()
    figures["Restart, s"] = seconds(stack.start)
    for role in empty:
        figures[f"{role.title()} after the restart, KB an image"] = held(role)
    print(f"Measured {size:,} images.", file=sys.stderr)
    return figures


def main(size, profile):
    with tempfile.TemporaryDirectory() as scratch, fresh_stack(profile) as stack:
        empty = {role: stack.child(role).memory_info().rss for role in ("retriever", "learner")}
        with stack.client() as client:
            client.create_collection("default")
            columns = []
            for numbers in (range(size // 10), range(size // 10, size)):
                folder = write_photos(Path(scratch, "photos"), real_photos(), numbers)
                columns.append(measure(stack, client, folder, numbers.stop, len(numbers), empty))
    small, large = columns
    rows = [(name, small[name], large[name], large[name] / small[name]) for name in small]
    print_table([f"Profile `{profile}`", f"{size // 10:,} images", f"{size:,}", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--profile", default="visual")
    main(**vars(parser.parse_args()))
