"""The backup and restore of a cluster, as docs/guides/backups.md gives them."""

import shutil

from tests.pictures import picture
from tests.stack import eventually


def test_redis_and_the_blobs_go_back_together(cluster, pictures, redis_nodes, tmp_path):
    def copy(source, target):
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)

    def with_redis_stopped(action):
        for node in redis_nodes:
            node.kill()
        for folder in (cluster.blobs, *(node.folder for node in redis_nodes)):
            action(folder, tmp_path / folder.name)
        for node in redis_nodes:
            node.start()
        eventually(lambda: all(node.is_in_whole_cluster() for node in redis_nodes))

    def answers():
        return pictures.preview("5.png"), list(pictures.images()), pictures.search(id="5.png")

    before = answers()
    with_redis_stopped(copy)  # nobody writes meanwhile, as if the services had stopped too
    pictures.delete("5.png")
    pictures.add("later.png", picture(5000))

    cluster.kill(*cluster)
    with_redis_stopped(lambda folder, backup: copy(backup, folder))
    cluster.replace_dead()
    assert answers() == before
