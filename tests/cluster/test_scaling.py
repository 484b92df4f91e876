"""Shards and replicas change how much the product can do, but not what it answers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from statistics import mean

import numpy as np

from lookalike import NewImage
from tests.cluster.deployment import use_every_service
from tests.cluster.replicas import total
from tests.pictures import picture
from tests.stack import eventually


def precision_at_5(photos):
    def share_from_its_folder(image):
        hits = photos.search(id=image.id, limit=5).hits
        return sum(hit.id.startswith(f"{PurePosixPath(image.id).parent}/") for hit in hits) / 5

    with ThreadPoolExecutor(2) as pool:
        return 100 * mean(pool.map(share_from_its_folder, photos.images()))


def test_two_shards_are_as_precise_as_one_process(cluster, data):
    """On the same maps, since the moment at which maps are trained also moves precision."""
    single = [*cluster.launch_retrievers(1), cluster.launch_orchestrator(1, "other")]
    with cluster.client() as sharded, cluster.client("other") as unsharded:
        photos = sharded.create_collection("precision")
        photos.index(data / "msrc_v2")
        cluster.admit(*single)
        whole = unsharded.collection("precision")
        two, one = map(precision_at_5, (photos, whole))
        sharded.delete_collection("precision")
    print(f"P@5 on msrc_v2: {two:.2f} with two shards, {one:.2f} with one process")
    assert abs(two - one) <= 0.5


def test_concepts_answer_alike_from_two_learner_shards_and_from_one(cluster, pictures):
    def answers(collection, name, yes, no, **options):
        concept = collection.teach(name, yes, no, **options)
        return (
            (concept.rules, concept.accuracy, concept.effective_size),
            collection.find(name, min_probability=0),
            collection.find(name, where={"folder": "1"} if "/" in yes[0] else None, limit=7),
            collection.suggest(name, count=9),
            collection.classify(name, id=no[0]),
            [hit.id for hit in collection.search(id=yes[0], concept=name, vote="plain").hits],
        )

    single = [
        *cluster.launch_learners(1),
        cluster.launch_orchestrator(2, "other", learner_shards=1),
    ]
    with cluster.client() as sharded, cluster.client("other") as unsharded:
        # More than a lesson's random sample holds, and more than a page.
        vectors = np.eye(16)[np.arange(1100) % 4] + np.random.default_rng(0).normal(
            0, 0.4, (1100, 16)
        )
        points = sharded.create_collection("sharded points", profile="vectors")
        points.add_many(NewImage(f"{n % 4}/{n}", vectors={"v": v}) for n, v in enumerate(vectors))
        points.add("both", vectors={"v": vectors[0], "w": vectors[1]})
        points.train()
        pictures.train()
        cluster.admit(*single)
        marks = [[f"{seed}.png" for seed in range(start, 20, 2)] for start in (0, 1)]
        for collection, yes, no, options in (
            (points, ["0/0", "0/4", "0/8"], ["1/1", "2/2"], {}),
            (pictures, *marks, {}),
            (pictures, *marks, {"attributes": "invented"}),
        ):
            options["start_over"] = True
            two = answers(collection, "two", yes, no, **options)
            assert two == answers(unsharded.collection(collection.name), "one", yes, no, **options)
            assert len({hit.id for hit in two[1].hits}) == two[1].count > 100

        def held(name):
            return cluster[name][0].metric("lookalike_index_images")

        eventually(
            lambda: held("learner-0-of-2") + held("learner-1-of-2") == held("learner-0-of-1")
        )
        assert min(held("learner-0-of-2"), held("learner-1-of-2")) > 500
        sharded.delete_collection(points.name)


def test_data_spreads_over_shards_and_redis_nodes(cluster, redis_nodes):
    def sizes():
        replicas = [*cluster["retriever-0-of-2"], *cluster["retriever-1-of-2"]]
        return [replica.metric("lookalike_index_images") for replica in replicas]

    with cluster.client() as client:
        images = sum(collection.image_count for collection in client.collections())
    eventually(lambda: sum(sizes()) == 2 * images)
    first, twin, second, _ = sizes()
    assert first == twin and min(first, second) > images / 4
    assert all(node.client.dbsize() > 50 for node in redis_nodes)


def test_only_one_replica_trains_a_generation(cluster):
    with cluster.client() as client:
        collection = client.create_collection("trained-once")
        collection.add_many(NewImage(str(seed), picture(seed)) for seed in range(100))
        # Left alone, all four replicas find training due at about the same time.
        eventually(lambda: client.status("trained-once").generation == 1)
        collection.train()
        client.delete_collection("trained-once")

    def trainings():
        events = [event for replica in cluster for event in replica.events()]
        return [e for e in events if e["event"] == "trained" and e["collection"] == "trained-once"]

    assert len(eventually(trainings)) == 1


def test_another_number_of_shards_needs_no_indexing_or_training(cluster, pictures):
    pictures.train()
    extracted = total(cluster["extractor"], "lookalike_feature_cache_total")
    three = [*cluster.launch_retrievers(3), cluster.launch_orchestrator(3, "other")]
    cluster.admit(*three)
    with cluster.client("other") as client:
        resharded = client.collection(pictures.name)
        assert [image.id for image in resharded.images()] == [i.id for i in pictures.images()]
        for seed in range(10):
            three_shards, two_shards = (
                [hit.id for hit in each.search(id=f"{seed}.png", vote="paper").hits]
                for each in (resharded, pictures)
            )
            assert three_shards == two_shards
    assert total(three, "lookalike_trainings_total") == 0
    assert total(cluster["extractor"], "lookalike_feature_cache_total") == extracted


def test_calls_reach_every_replica_also_those_added_later(cluster, pictures):
    with cluster.channel() as channel:
        use_every_service(channel, pictures.name)
        names = ("orchestrator", "extractor", "retriever-1-of-2")
        added = [cluster.another(cluster[name][0]) for name in names]
        cluster.admit(*added)
        before = {replica: replica.metric("lookalike_calls_total") for replica in cluster}

        def all_were_called():
            for _ in range(4):
                use_every_service(channel, pictures.name)
            return all(each.metric("lookalike_calls_total") > before[each] for each in cluster)

        eventually(all_were_called, 120)
