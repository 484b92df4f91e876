"""Memory over 50,000 adds and deletes, and precision after adding one class after another."""

import numpy as np

from lookalike import NewImage
from tests.benchmarks.measuring import fresh_stack, print_table
from tests.benchmarks.photos import real_photos
from tests.conftest import DATA
from tests.pictures import picture

BATCH, ROUNDS, KEPT_BATCHES = 1_000, 50, 2


def churn(stack, client):
    photos = client.create_collection("churn")
    for turn in range(ROUNDS + KEPT_BATCHES):
        numbers = range(turn * BATCH, (turn + 1) * BATCH)
        photos.add_many(NewImage(str(n), picture(n), {"name": f"picture {n}"}) for n in numbers)
        photos.delete(str(n - KEPT_BATCHES * BATCH) for n in numbers)
        photos.search(id=str(numbers[0]), where={"name": f"picture {numbers[1]}"})
        deleted = (turn + 1 - KEPT_BATCHES) * BATCH
        if deleted > 0 and deleted % 10_000 == 0:
            roles = ("retriever", "learner", "orchestrator", "extractor")
            sizes = [stack.child(role).memory_info().rss / 1e6 for role in roles]
            yield deleted, stack.redis().info("memory")["used_memory"] / 1e6, *sizes


def precision(photos):
    def right(image):
        hits = photos.search(id=image.id, limit=5).hits
        return sum(hit.metadata["folder"] == image.metadata["folder"] for hit in hits) / 5

    return 100 * float(np.mean([right(image) for image in photos.images()]))


def drift(client, name):
    """Nothing asks for training; the fresh build is the same images indexed at once."""
    grown, fresh = (client.create_collection(f"{name} {kind}") for kind in ("grown", "fresh"))
    for file in real_photos(name):
        grown.add(str(file.relative_to(DATA / name)), file)
    after_growing = precision(grown)
    fresh.index(DATA / name)
    return name, after_growing, precision(fresh)


def main():
    with fresh_stack("classic") as stack, stack.client() as client:
        header = (
            "Added and deleted",
            "Redis, MB",
            "Retriever",
            "Learner",
            "Orchestrator",
            "Extractor",
        )
        print_table(header, list(churn(stack, client)))
        rows = [drift(client, name) for name in ("corel1k", "msrc_v2", "uc_merced")]
        print_table(["P@5, `classic`", "One class after another", "Fresh build"], rows)


if __name__ == "__main__":
    main()
