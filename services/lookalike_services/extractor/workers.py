"""Runs tasks in worker processes, so that a file that crashes or hangs a decoder costs no other."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.limits import MIB
from lookalike_services.extractor.budget import MemoryBudget
from lookalike_services.runtime.logs import log
from lookalike_services.runtime.resources import release_freed_memory, usable_memory
from lookalike_services.runtime.startup import gc_paused

# Picklable. It takes the number of threads that it may use.
type Task[Result] = Callable[[int], Result]
type Job = tuple[Task[Any], Future[Any], bool]  # the last says whether it is urgent
type Reserver = Callable[[int], AbstractContextManager[None]]

TASK_SECONDS = 120
BULK_NICENESS = 10
# Of usable memory. The rest is for the models, and for the files that wait their turn.
BUDGET_SHARE = 0.5
# So little is not worth a trip to the parent, and a query waits for none.
SMALL_TASK_BYTES = 8 * MIB
# After a smaller task, a worker keeps its freed memory for the next.
LARGE_TASK_BYTES = 96 * MIB


@dataclass(frozen=True)
class _Reservation:
    amount: int


# Within a worker: the way to its parent, and what the present task has reserved.
_parent: Connection | None = None
_reserved = 0


def reserve(amount: int) -> None:
    """For a task to call once: waits until the workers can spare it that many bytes."""
    global _reserved
    if _parent and amount > SMALL_TASK_BYTES:
        _parent.send(_Reservation(amount))
        if refusal := _parent.recv():
            raise refusal
        _reserved = amount


class Workers:
    """One worker for each core does bulk work; one more, on all cores, is kept for urgent tasks.

    Urgent tasks that find theirs busy go ahead of the bulk work on the others. With
    `idle_seconds`, a worker's process starts when it is needed, and ends after that long unused.
    """

    def __init__(
        self,
        cores: int,
        warm_up: Task[None],
        task_seconds: float = TASK_SECONDS,
        memory: int | None = None,
        idle_seconds: float | None = None,
    ) -> None:
        self._budget = MemoryBudget(memory or int(BUDGET_SHARE * usable_memory()))
        self._urgent: deque[Job] = deque()
        self._bulk: deque[Job] = deque()
        self._changed = threading.Condition()
        self._idle_seconds = idle_seconds
        self._express_is_idle = True
        self._ready_for_bulk = 0  # workers that are running, and wait for a job
        self._express = _Worker(warm_up, cores, 0, task_seconds)
        bulk = [_Worker(warm_up, 1, BULK_NICENESS, task_seconds) for _ in range(cores)]
        workers = [self._express, *bulk]
        # One starts in any case, to compile what all will need, or to show that they cannot work.
        with ThreadPoolExecutor(len(workers)) as starters:
            list(starters.map(_Worker.start, [self._express] if idle_seconds else workers))
        for worker in workers:
            threading.Thread(target=self._feed, args=(worker,), daemon=True).start()

    def submit[Result](self, task: Task[Result], *, urgent: bool) -> Future[Result]:
        future: Future[Result] = Future()
        with self._changed:
            (self._urgent if urgent else self._bulk).append((task, future, urgent))
            self._changed.notify_all()
        return future

    def _feed(self, worker: _Worker) -> None:
        while True:
            self._run_next(worker)

    def _run_next(self, worker: _Worker) -> None:
        if not (job := self._next_job(worker)):
            worker.stop()
            return
        task, future, urgent = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(worker.run(task, partial(self._budget.reserved, urgent=urgent)))
            except Exception as error:
                future.set_exception(error)

    def _next_job(self, worker: _Worker) -> Job | None:
        """None once a running worker has been idle for too long."""
        is_running = worker.is_running
        patience = self._idle_seconds if is_running else None
        with self._changed:
            if worker is self._express:
                self._express_is_idle = True
                queue = self._changed.wait_for(lambda: self._urgent, patience)
                self._express_is_idle = not queue
            else:
                self._ready_for_bulk += is_running
                queue = self._changed.wait_for(partial(self._bulk_queue, is_running), patience)
                self._ready_for_bulk -= is_running
            return queue.popleft() if queue else None

    def _bulk_queue(self, is_running: bool) -> deque[Job]:
        """A worker that would have to start leaves the jobs to those that are ready."""
        overflow = max(len(self._urgent) - self._express_is_idle, 0)
        if not is_running and overflow + len(self._bulk) <= self._ready_for_bulk:
            return deque()
        return self._urgent if overflow else self._bulk


class _Worker:
    """A process that is replaced when it dies. One thread at a time may use it."""

    def __init__(self, warm_up: Task[None], threads: int, niceness: int, seconds: float) -> None:
        self._warm_up = warm_up
        self._arguments = threads, niceness
        self._seconds = seconds
        self.is_running = False

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, *self._arguments), daemon=True)
        self._process.start()
        self.is_running = True
        theirs.close()
        try:
            self._pipe.send(self._warm_up)
            _raise_if_error(self._pipe.recv())
        except (EOFError, OSError) as error:
            message = f"an extractor worker ended as it started, with status {self.stop()}"
            raise ServiceError(Reason.SERVICE_UNAVAILABLE, message) from error

    def run[Result](self, task: Task[Result], reserved: Reserver) -> Result:
        # A worker can be killed for reasons of its own, so only a second death blames the file.
        for _ in range(2):
            if not self.is_running:
                self.start()
            try:
                return self._ask(task, reserved)
            except TimeoutError:
                cause = f"reading the file took over {self._seconds:g} seconds"
                raise ServiceError(Reason.UNREADABLE_IMAGE, cause) from None
            except EOFError, OSError:
                log.warning("a worker died", status=self.stop())
        cause = "the file crashed the decoder, or needs more memory than the server has"
        raise ServiceError(Reason.UNREADABLE_IMAGE, cause)

    def _ask[Result](self, task: Task[Result], reserved: Reserver) -> Result:
        """The parent keeps the books, so that a worker that dies holds nothing."""
        self._pipe.send(task)
        with ExitStack() as held:
            while isinstance(message := self._receive(), _Reservation):
                try:
                    held.enter_context(reserved(message.amount))
                except ServiceError as refusal:
                    self._pipe.send(refusal)
                else:
                    self._pipe.send(None)
        result: Result = _raise_if_error(message)
        return result

    def _receive(self) -> Any:
        if not self._pipe.poll(self._seconds):
            self.stop()
            raise TimeoutError
        return self._pipe.recv()

    def stop(self) -> int | None:
        self.is_running = False
        self._pipe.close()
        self._process.kill()
        self._process.join()
        return self._process.exitcode


def _raise_if_error[Result](outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _work(pipe: Connection, threads: int, niceness: int) -> None:
    global _parent, _reserved
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent first finishes its calls
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        # Warms up first, or a busy machine would keep the service from becoming ready.
        with gc_paused():
            pipe.send(_outcome(pipe.recv(), threads))
        os.nice(niceness)
        _parent = pipe
        while True:
            outcome = _outcome(pipe.recv(), threads)
            if _reserved > LARGE_TASK_BYTES:  # before the answer, which ends the reservation
                gc.collect()
                release_freed_memory()
            _reserved = 0
            pipe.send(outcome)


def _outcome[Result](task: Task[Result], threads: int) -> Result | Exception:
    try:
        return task(threads)
    except ServiceError as error:
        return ServiceError(error.reason, error.message)  # its traceback holds the pixels
    except Exception:
        return RuntimeError(traceback.format_exc())  # the original might not pickle


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
