"""Search by id among supplied vectors, as a whole call, beside an exact scan in process."""

import argparse
from functools import partial

import numpy as np

from lookalike import NewImage
from tests.benchmarks.embeddings import invent, real_embeddings
from tests.benchmarks.measuring import fresh_stack, p50_in_turns, print_table, seconds


def search(points, vote, row):
    return {int(hit.id) for hit in points.search(id=str(row), vote=vote).hits}


def main(size):
    vectors = invent(real_embeddings(), size)
    queries = np.random.default_rng(0).choice(size, 500, replace=False).tolist()

    def scan(row):
        return set(np.argpartition(vectors @ vectors[row], -11)[-11:].tolist()) - {row}

    with fresh_stack("vectors") as stack, stack.client() as client:
        points = client.create_collection("points")
        entries = (
            NewImage(str(row), vectors={"mine": vector}) for row, vector in enumerate(vectors)
        )
        loading = seconds(points.add_many, entries) + seconds(points.train)
        searches = {vote: partial(search, points, vote) for vote in ("default", "reranked")}
        exact, *ours = p50_in_turns([scan, *searches.values()], queries)
        rows, truth = [], {row: scan(row) for row in queries}
        for (vote, found), wait in zip(searches.items(), ours, strict=True):
            shared = float(np.mean([len(found(row) & truth[row]) / 10 for row in queries]))
            rows.append((vote, wait, exact, exact / wait, shared))
        header = "Lookalike p50, ms", "NumPy p50, ms", "Times as fast", "Of the exact 10 found"
        print_table([f"Vote, {size:,} vectors", *header], rows)
        redis = stack.redis().info("memory")["used_memory"]
        retriever = stack.child("retriever").memory_info().rss
        print(f"Adding and training took {loading:.0f} s. ", end="")
        print(f"Redis held {redis / 1e9:.2f} GB and the retriever {retriever / 1e9:.2f} GB.\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[50_000, 1_000_000])
    for size in parser.parse_args().sizes:
        main(size)
