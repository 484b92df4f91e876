"""What one image takes in Redis's memory and in the blob store, in the `visual` profile."""

import tempfile
from pathlib import Path

from tests.benchmarks.measuring import fresh_stack, print_table
from tests.benchmarks.photos import write_photos
from tests.conftest import DATA
from tests.stack import eventually

PHONE_PHOTOS = 30


def redis_bytes(stack):
    """Without the buffers of its clients and its file, which do not grow with the images."""
    memory = stack.redis().info("memory")
    return memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"]


def blob_bytes(stack, field):
    """Their mean size."""
    sizes = [
        each.stat().st_size for each in (stack.folder / "data" / "blobs").rglob(f"*.{field}@*")
    ]
    return sum(sizes) / len(sizes)


def measure(stack, client, name, folder):
    before = redis_bytes(stack)
    photos = client.create_collection(name)
    count = photos.index(folder).added
    in_redis = (redis_bytes(stack) - before) / count / 1000
    blobs = [blob_bytes(stack, field) / 1000 for field in ("thumbnail", "preview")]
    client.delete_collection(name)
    eventually(lambda: not stack.redis().info("memory")["lazyfree_pending_objects"])
    return name, count, in_redis if count >= 1000 else "", *blobs


def main():
    with tempfile.TemporaryDirectory() as scratch, fresh_stack("visual") as stack:
        cameras = sorted((DATA / "camera").glob("*.jpg"))
        phone = write_photos(Path(scratch), cameras, range(PHONE_PHOTOS), least=0.995, quality=90)
        with stack.client() as client:
            folders = {"uc_merced": DATA / "uc_merced", "8 MP photos": phone}
            rows = [measure(stack, client, *each) for each in folders.items()]
    print_table(["KB an image", "Images", "Redis, with the maps", "Thumbnail", "Preview"], rows)


if __name__ == "__main__":
    main()
