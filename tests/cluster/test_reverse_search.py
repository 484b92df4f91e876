import random

from lookalike import NewImage
from tests.edits import jpeg, page
from tests.pictures import picture


def test_every_shard_answers_and_does_so_again_after_a_restart(cluster):
    sheet = page(random.Random(0))
    copies = {f"{number}.jpg": jpeg(sheet, 70 + number) for number in range(12)}
    with cluster.client() as client:
        photos = client.create_collection("reverse")
        photos.add_many(NewImage(id, file) for id, file in copies.items())
        photos.add_many(NewImage(f"{seed}.png", picture(seed)) for seed in range(32))
        photos.add_feature("keypoints")
        query = jpeg(sheet.rotate(90, expand=True))
        assert {hit.id for hit in photos.reverse_search(query).hits} == set(copies)

        cluster.kill(*cluster["retriever-0-of-2"], *cluster["retriever-1-of-2"])
        cluster.replace_dead()
        assert {hit.id for hit in photos.reverse_search(query).hits} == set(copies)
        client.delete_collection(photos.name)
