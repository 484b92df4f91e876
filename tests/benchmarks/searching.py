"""Whole calls on a small collection: through each interface, under load, and after a start."""

import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import faiss
import grpc
import numpy as np

from lookalike.v1.search_pb2 import Example, SearchRequest
from lookalike.v1.search_pb2_grpc import SearchServiceStub
from tests.benchmarks.measuring import fresh_stack, p50, print_table, seconds
from tests.benchmarks.peer import Peer
from tests.benchmarks.photos import real_photos
from tests.conftest import DATA

LOAD_SECONDS = 6


def peer_search(size):
    peer, exact = Peer(), faiss.IndexFlatIP(384)
    exact.add(np.random.default_rng(0).random((size, 384), np.float32))  # any values take as long
    return lambda data: exact.search(peer.embed(io.BytesIO(data))[None], 10)


def through_each_interface(stack, photos, ids):
    usual = peer_search(len(ids))
    stub = SearchServiceStub(grpc.insecure_channel(stack.address))

    def raw(**example):
        request = SearchRequest(collection=photos.name, like=[Example(**example)])
        stub.Search(request, metadata=[("authorization", f"Bearer {stack.key}")])

    for name, files in (
        ("A new small photo", real_photos("msrc_v2")[::6]),
        ("A new 8 MP photo", sorted((DATA / "camera").glob("*.jpg")) * 10),
    ):
        images = [file.read_bytes() for file in files]
        theirs, ours = p50(usual, images), p50(photos.search, images)
        command = p50(lambda file: stack.run("search", file, check=True), files[:7])
        yield name, ours, p50(lambda data: raw(data=data), images), command, theirs, theirs / ours
    command = p50(lambda each: stack.run("search", "--id", each, check=True), ids[:7])
    ours = p50(lambda each: photos.search(id=each), ids)
    yield "By id", ours, p50(lambda each: raw(id=each), ids), command, "", ""


def under_load(search, inputs, clients, keep_going=None):
    """p50 and p99 in milliseconds, and calls a second."""
    started = time.monotonic()
    keep_going = keep_going or (lambda: time.monotonic() < started + LOAD_SECONDS)

    def run(number):
        waits = []
        for each in cycle(inputs[number::clients]):
            if not keep_going():
                return waits
            waits.append(1000 * seconds(search, each))
        return waits

    with ThreadPoolExecutor(clients) as pool:
        waits = [wait for some in pool.map(run, range(clients)) for wait in some]
    return *np.percentile(waits, [50, 99]).tolist(), len(waits) / (time.monotonic() - started)


def loads(client, photos, ids):
    images = [file.read_bytes() for file in real_photos("msrc_v2")[:128]]
    searches = (
        ("By id", lambda each: photos.search(id=each), ids),
        ("New photo", photos.search, images),
    )
    for (name, search, inputs), bulk in zip(searches, ("uc_merced", "ukbench"), strict=True):
        for clients in (1, 8, 64):
            yield name, str(clients), *under_load(search, inputs, clients)
        generation = client.status(photos.name).generation
        indexing = threading.Thread(
            target=photos.index, args=(DATA / bulk,), kwargs={"prefix": bulk}
        )
        indexing.start()
        yield (
            name,
            "1, during indexing and training",
            *under_load(search, inputs, 1, indexing.is_alive),
        )
        assert client.status(photos.name).generation > generation


def main():
    with fresh_stack("visual") as stack, stack.client() as client:
        photos = client.create_collection("default")
        photos.index(DATA / "corel1k")
        ids = [image.id for image in photos.images()]
        header = "Query, p50 in ms", "SDK", "Raw gRPC", "Command line", "Peer", "SDK, times as fast"
        print_table(header, list(through_each_interface(stack, photos, ids)))
        header = "Query", "Clients", "p50, ms", "p99, ms", "Calls a second"
        print_table(header, list(loads(client, photos, ids)))
        stack.stop()
        print(f"`lookalike up` was ready again in {seconds(stack.start):.1f} s.\n")


if __name__ == "__main__":
    main()
