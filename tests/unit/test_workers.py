import os
import signal
import time
from functools import partial

import psutil
import pytest

from lookalike_services.core.errors import ServiceError
from lookalike_services.core.limits import MIB
from lookalike_services.extractor.workers import Workers, reserve
from lookalike_services.runtime.resources import usable_cores
from tests.stack import eventually


def describe(threads):
    return os.getpid(), threads, os.nice(0)


def crash(threads):
    os.kill(os.getpid(), signal.SIGKILL)


def wait_for(file, threads):
    while not file.exists():
        time.sleep(0.01)


def clock(threads):
    return time.monotonic_ns()


def hold(amount, until, threads):
    reserve(amount * MIB)
    until.with_suffix(".held").touch()
    wait_for(until, threads)


def reserve_and_crash(threads):
    reserve(100 * MIB)
    crash(threads)


def leave_holes(threads):
    """Frees 100 MB between blocks that stay, so that the heap cannot simply shrink."""
    reserve(2 * 10**8)
    blocks = [b"x" * size for _ in range(2_000) for size in (50_000, 600)]
    leave_holes.kept = blocks[1::2]


@pytest.fixture(scope="module")
def budgeted():
    return Workers(2, describe, memory=100 * MIB)


@pytest.fixture(scope="module")
def workers():
    return Workers(1, describe)


def test_a_task_that_kills_its_worker_fails_alone(workers):
    crashing, following = (workers.submit(task, urgent=False) for task in (crash, describe))
    with pytest.raises(ServiceError, match="crashed the decoder"):
        crashing.result()
    assert following.result()[1] == 1


def test_a_worker_killed_from_outside_costs_no_task(workers):
    process, *_ = workers.submit(describe, urgent=False).result()
    os.kill(process, signal.SIGKILL)
    assert workers.submit(describe, urgent=False).result()[0] != process


def test_a_task_that_hangs_is_given_up(tmp_path):
    workers = Workers(1, describe, task_seconds=0.2)
    with pytest.raises(ServiceError, match=r"took over 0\.2 seconds"):
        workers.submit(partial(wait_for, tmp_path / "never"), urgent=False).result()


def test_an_urgent_task_runs_while_bulk_work_is_stuck(workers, tmp_path):
    stuck = workers.submit(partial(wait_for, tmp_path / "go"), urgent=False)
    *_, niceness = workers.submit(describe, urgent=True).result()
    assert niceness == os.nice(0) and not stuck.done()
    (tmp_path / "go").touch()
    stuck.result()


def test_urgent_tasks_overflow_ahead_of_bulk_work(workers, tmp_path):
    eventually(workers.submit(partial(wait_for, tmp_path / "express"), urgent=True).running)
    eventually(workers.submit(partial(wait_for, tmp_path / "bulk"), urgent=False).running)
    bulk, urgent = workers.submit(clock, urgent=False), workers.submit(clock, urgent=True)
    (tmp_path / "bulk").touch()
    assert urgent.result() < bulk.result()
    (tmp_path / "express").touch()


@pytest.mark.parametrize(
    ("files", "limited"),
    [
        ({"cpu.max": "50000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files, limited):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == (1 if limited else unlimited)


def test_workers_share_one_budget_and_urgent_tasks_pass_the_line(budgeted, tmp_path):
    first = budgeted.submit(partial(hold, 60, tmp_path / "first"), urgent=False)
    eventually((tmp_path / "first.held").exists)
    second = budgeted.submit(partial(hold, 60, tmp_path / "second"), urgent=False)
    eventually(second.running)
    for name in ("second", "query"):
        (tmp_path / name).touch()
    budgeted.submit(partial(hold, 40, tmp_path / "query"), urgent=True).result()
    with pytest.raises(TimeoutError):
        second.result(0.3)
    (tmp_path / "first").touch()
    first.result(), second.result()


def test_neither_a_refusal_nor_a_crash_costs_budget(budgeted, tmp_path):
    (go := tmp_path / "go").touch()
    with pytest.raises(ServiceError, match="give the server more memory"):
        budgeted.submit(partial(hold, 101, go), urgent=False).result()
    with pytest.raises(ServiceError, match="crashed the decoder"):
        budgeted.submit(reserve_and_crash, urgent=False).result()
    budgeted.submit(partial(hold, 100, go), urgent=False).result(30)


@pytest.mark.skipif(not psutil.LINUX, reason="only glibc has to be asked")
def test_a_large_task_gives_its_memory_back(workers):
    process = psutil.Process(workers.submit(describe, urgent=False).result()[0])
    before = process.memory_info().rss
    workers.submit(leave_holes, urgent=False).result()
    assert process.memory_info().rss - before < 30_000_000


def test_an_idle_worker_ends_and_the_next_task_starts_another():
    workers = Workers(1, describe, idle_seconds=0.1)
    for urgent in (True, False):
        process, *_ = workers.submit(describe, urgent=urgent).result()
        eventually(lambda process=process: not psutil.pid_exists(process))
        assert workers.submit(describe, urgent=urgent).result()[0] != process


def test_no_more_workers_start_than_there_are_tasks_at_once(tmp_path):
    workers, processes = Workers(3, describe, idle_seconds=60), set()
    for _ in range(5):
        processes.add(workers.submit(describe, urgent=False).result()[0])
        eventually(lambda: workers._ready_for_bulk)
    assert len(processes) == 1
    stuck = workers.submit(partial(wait_for, tmp_path / "go"), urgent=False)
    eventually(stuck.running)
    assert workers.submit(describe, urgent=False).result(60)[0] not in processes
    (tmp_path / "go").touch()
    stuck.result()
