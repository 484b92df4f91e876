"""The GHSOM as an index, in process and on one thread, beside faiss's and Qdrant's HNSW."""

import argparse
import tempfile
import time
from dataclasses import astuple

import faiss
import numpy as np
import qdrant_edge as qdrant

from lookalike_services.retriever.ghsom import LeafIndex, sample_size, train, warm_up
from tests.benchmarks.embeddings import exact_neighbours, invent, real_embeddings
from tests.benchmarks.measuring import print_table, seconds

QUERIES, COUNT, RECALL = 500, 10, 0.95
LINKS, BUILD_EFFORT = 16, 100


def ghsom(vectors):
    """Each builder returns a search function of a query and an effort, and its size in bytes."""
    index = LeafIndex(train(vectors[: sample_size(len(vectors))], len(vectors)))
    index.put(np.arange(len(vectors)), vectors)
    shelves = index._shelves
    arrays = *shelves.slots, shelves._slot_of_row, *astuple(index.ghsom)
    size = sum(array.nbytes for array in arrays)
    return lambda query, effort: index.nearest(query, COUNT, effort=effort / 32), size


def faiss_hnsw(vectors):
    index = faiss.IndexHNSWFlat(vectors.shape[1], LINKS, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = BUILD_EFFORT
    index.add(vectors)

    def search(query, effort):
        index.hnsw.efSearch = effort
        return index.search(query[None], COUNT)[1][0]

    return search, vectors.nbytes + 4 * index.hnsw.neighbors.size() + 12 * len(vectors)


def qdrant_edge(vectors):
    folder = tempfile.TemporaryDirectory()
    config = qdrant.EdgeConfig(
        qdrant.EdgeVectorParams(vectors.shape[1], qdrant.Distance.Dot),
        hnsw_config=qdrant.HnswIndexConfig(LINKS, BUILD_EFFORT, 10, max_indexing_threads=1),
        optimizers=qdrant.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=10),
        max_search_threads=1,
    )
    shard = qdrant.EdgeShard.create(folder.name, config)
    for rows in np.array_split(np.arange(len(vectors)), len(vectors) // 1000):
        points = [qdrant.Point(row, vectors[row].tolist()) for row in rows.tolist()]
        shard.update(qdrant.UpdateOperation.upsert_points(points))
    shard.optimize()

    def search(query, effort, _kept=folder):
        nearest, params = qdrant.Query.Nearest(query.tolist()), qdrant.SearchParams(effort)
        return [
            hit.id for hit in shard.query(qdrant.QueryRequest(COUNT, 0, nearest, params=params))
        ]

    return search, None


def at_recall(search, queries, truth):
    """Queries a second, interpolated between the efforts on either side of the recall."""
    recalls, times = [], []
    for effort in np.unique(np.geomspace(4, 4000, 32).astype(int)).tolist():
        found = [search(query, effort) for query in queries]
        recalls.append(
            np.mean([len({*a} & {*b}) for a, b in zip(found, truth, strict=True)]) / COUNT
        )
        if recalls[-1] > RECALL - 0.03:
            times.append(min(seconds(list, (search(q, effort) for q in queries)) for _ in range(3)))
        if recalls[-1] >= RECALL:
            return float(len(queries) / np.interp(RECALL, recalls[-len(times) :], times))
    return f"recall stays at {recalls[-1]:.3f}"


def compare(name, vectors, builders):
    queries, vectors = np.split(vectors, [QUERIES])
    truth, rows = exact_neighbours(queries, vectors, COUNT), []
    built = []
    for builder in builders:
        started = time.process_time()
        built.append((builder, *builder(vectors), time.process_time() - started))
    for builder, search, size, building in built:
        speed = at_recall(search, queries, truth)
        rows.append((builder.__name__, speed, building, size / 1e6 if size else ""))
    print_table([name, f"Queries a second at recall {RECALL}", "Build, CPU s", "Memory, MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="of the larger set, or 0")
    size = parser.parse_args().size
    faiss.omp_set_num_threads(1)
    warm_up()
    real = real_embeddings()
    compare(f"{len(real) - QUERIES:,} real vectors", real, [ghsom, faiss_hnsw, qdrant_edge])
    if size:
        compare(f"{size:,} invented vectors", invent(real, size + QUERIES), [ghsom, faiss_hnsw])
