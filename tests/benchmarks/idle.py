"""What `lookalike up` costs while nobody uses it, and what the first call after that waits.

PSS divides each shared page among the processes that map it, so run nothing else meanwhile.
"""

import time

import psutil

from tests.benchmarks.measuring import fresh_stack, print_table, seconds
from tests.benchmarks.photos import real_photos
from tests.conftest import DATA

IDLE_SECONDS = 120
COLLECTIONS = 300
CPU_SECONDS = 20


def processes(stack):
    parent = psutil.Process(stack.process.pid)
    return [parent, *parent.children(recursive=True)]


def name_of(process):
    words = process.cmdline()
    if "up" in words or "serve" in words:
        return "up" if "up" in words else words[-1]
    return "worker" if "--multiprocessing-fork" in words else process.name()


def print_memory(stack):
    used = [(name_of(each), each.memory_full_info()) for each in processes(stack)]
    rows = [(name, memory.pss / 1e6, memory.uss / 1e6) for name, memory in used]
    total = "All", sum(row[1] for row in rows), sum(row[2] for row in rows)
    print_table(["Process", "PSS, MB", "Its own, MB"], [*rows, total])


def percent_of_a_core(stack):
    def used():
        return sum(sum(each.cpu_times()[:4]) for each in processes(stack))

    before = used()
    time.sleep(CPU_SECONDS)
    return 100 * (used() - before) / CPU_SECONDS


def main():
    queries = iter(real_photos("ukbench"))
    with fresh_stack("visual") as stack, stack.client() as client:
        photos = client.create_collection("default")
        photos.index(DATA / "corel1k")
        for _ in range(20):
            photos.search(next(queries))
        time.sleep(IDLE_SECONDS)
        print_memory(stack)
        with_one = percent_of_a_core(stack)
        waits = [1000 * seconds(photos.search, next(queries)) for _ in range(2)]
        print_table(["First search by a new photo, ms", "Second, ms"], [waits])

        photo = next(queries)
        for number in range(1, COLLECTIONS):
            client.create_collection(f"other-{number}").add("photo", photo)
        time.sleep(IDLE_SECONDS)
        rows = [(1, with_one), (COLLECTIONS, percent_of_a_core(stack))]
        print_table(["Collections", "Idle CPU, % of a core"], rows)


if __name__ == "__main__":
    main()
