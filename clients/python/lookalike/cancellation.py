"""Lets one thread stop the calls that others make on its behalf."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol
from weakref import WeakSet

import grpc


class _Cancellable(Protocol):
    def cancel(self) -> object: ...


class Cancellation:
    """Covers the calls made under `run`, and the cancellations that are made there."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._lock = threading.Lock()
        self._running: WeakSet[_Cancellable] = WeakSet()
        cancellable(self)

    def run[Result](self, work: Callable[[], Result]) -> Result:
        with _current.set(self):
            return work()

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            running = list(self._running)
        for each in running:
            each.cancel()

    def cover(self, call: _Cancellable) -> None:
        with self._lock:
            self._running.add(call)
        if self.is_cancelled:
            call.cancel()


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def cancellable[Call: _Cancellable](call: Call) -> Call:
    """Has `call` cancelled along with the work that started it."""
    if cancellation := _current.get():
        cancellation.cover(call)
    return call


def stop_if_cancelled() -> None:
    if (cancellation := _current.get()) and cancellation.is_cancelled:
        raise grpc.FutureCancelledError


def invoke[Reply](
    method: grpc.UnaryUnaryMultiCallable[Any, Reply] | grpc.StreamUnaryMultiCallable[Any, Reply],
    request: Any,
    **options: Any,
) -> Reply:
    """Calls `method`. Only a future can be cancelled from outside, but it costs a thread."""
    if _current.get() is None:
        return method(request, **options)
    return cancellable(method.future(request, **options)).result()
