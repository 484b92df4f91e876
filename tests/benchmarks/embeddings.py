"""Any number of vectors that are spread like a smaller set of real embeddings.

Run as a module, it compares the neighbourhoods of real and invented vectors.
"""

import numpy as np

from tests.conftest import DATA

PATCH = 16  # a real vector's nearest neighbours, itself included
BORROWED = 4
STEP = 0.85  # makes the nearest neighbour as near as in a real set of the same size
BATCH = 250


def real_embeddings():
    return unit(np.load(DATA / "embeddings-35k.npy").astype(np.float32))


def invent(real, count, seed=0):
    """Draw from a mixture with one wide component for the patch around each real vector.

    A draw leaves the patch's centre by two steps, in proportion to the real vector's distance
    from that centre. One is a random blend of the patch's own directions. The other blends
    directions from other patches, so that draws do not all lie in the span of a few real vectors.
    """
    random = np.random.default_rng(seed)
    patches = exact_neighbours(real, real, PATCH)
    centres = sum(real[members] for members in patches.T) / PATCH
    offsets = real - centres

    def blend(directions):
        weights = random.standard_normal((len(directions), 1, directions.shape[1]), np.float32)
        return unit((weights @ directions)[:, 0])

    invented = np.empty((count, real.shape[1]), np.float32)
    for batch in np.array_split(invented, count // BATCH + 1):
        chosen = random.integers(len(real), size=len(batch))
        within = blend(real[patches[chosen]] - centres[chosen, None])
        across = blend(offsets[random.integers(len(real), size=(len(batch), BORROWED))])
        step = STEP * np.linalg.norm(offsets[chosen], axis=1, keepdims=True)
        batch[:] = unit(centres[chosen] + step * (within + across))
    return invented


def exact_neighbours(queries, vectors, count):
    """The rows of each query's `count` nearest vectors, in no order."""
    batches = np.array_split(queries, len(queries) * len(vectors) // 50_000_000 + 1)
    return np.concatenate(
        [np.argpartition(batch @ vectors.T, -count)[:, -count:].copy() for batch in batches]
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def describe(name, vectors):
    similarities = -np.sort(-(vectors[:500] @ vectors[500:].T))[:, :100]
    distances = np.sqrt((2 - 2 * similarities).clip(1e-9))
    # The maximum-likelihood estimate of local intrinsic dimension, which makes search hard.
    dimensions = -1 / np.log(distances[:, :-1] / distances[:, -1:]).mean(axis=1)
    medians = " | ".join(f"{value:.2f}" for value in np.median(similarities[:, [0, 9, 99]], axis=0))
    print(f"| {name} | {medians} | {np.median(dimensions):.1f} |")


if __name__ == "__main__":
    real = real_embeddings()
    print("| 35,308 vectors | Similarity of the nearest | 10th | 100th | Local dimension |")
    print("| --- | --- | --- | --- | --- |")
    describe("real", real)
    describe("invented", invent(real, len(real)))
