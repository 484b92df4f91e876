import os
import signal
import time
from functools import partial

import pytest

from lookalike_services.core.errors import ServiceError
from lookalike_services.extractor.workers import Workers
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
