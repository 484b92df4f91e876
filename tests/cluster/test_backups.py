"""The backup and restore of a cluster, as docs/guides/backups.md gives them."""

import shutil

from tests.pictures import picture
from tests.stack import eventually


def test_redis_and_the_blobs_go_back_together(cluster, pictures, redis_nodes, tmp_path):
    def copy(source, target):
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)

    def with_all_stopped(action):
        cluster.kill(*cluster)
        for node in redis_nodes:
            node.kill()
        for folder in (cluster.blobs, *(node.folder for node in redis_nodes)):
            action(folder, tmp_path / folder.name)
        for node in redis_nodes:
            node.start()
        eventually(lambda: all(node.is_in_whole_cluster() for node in redis_nodes))
        cluster.replace_dead()

    before = pictures.preview("5.png"), pictures.search(id="5.png"), pictures.count()
    with_all_stopped(copy)
    pictures.delete("5.png")
    pictures.add("later.png", picture(5000))
    with_all_stopped(lambda folder, backup: copy(backup, folder))
    assert (pictures.preview("5.png"), pictures.search(id="5.png"), pictures.count()) == before
