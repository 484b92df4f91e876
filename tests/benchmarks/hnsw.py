"""The peers' indexes, in process.

Each builder returns a search function of a query and an effort, and its size in bytes if known.
"""

import tempfile

import faiss
import numpy as np
import qdrant_edge as qdrant

COUNT = 10
LINKS, BUILD_EFFORT = 16, 100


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
