"""Calls to a server: their key, deadline, retries and errors."""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import grpc

from lookalike.cancellation import cancellable, invoke, stop_if_cancelled
from lookalike.channels import FailedCall, channel_options
from lookalike.errors import LookalikeError
from lookalike.files import IMAGE_BYTES, MIB, FilePath, read_file
from lookalike.keys import default_key, is_loopback

DEFAULT_SERVER = "127.0.0.1:50051"
PAGE_ITEMS = 1_000
# The deadline of calls that may download a model, train maps or carry a whole collection.
SLOW_SECONDS = 6 * 3600.0
# A server that has never answered is more likely absent than restarting.
FIRST_CONTACT_SECONDS = 1.0


@dataclass(frozen=True)
class Connection:
    """Makes the calls of any generated stub that was built on `channel`."""

    server: str
    channel: grpc.Channel
    api_key: str = field(repr=False)
    timeout: float
    _has_answered: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def open(
        cls, server: str | None, api_key: str | None, ca: FilePath | None, timeout: float
    ) -> Connection:
        server = server or os.environ.get("LOOKALIKE_SERVER") or DEFAULT_SERVER
        ca = ca or os.environ.get("LOOKALIKE_SERVER_CA")
        target = re.sub(r"^https?://|/$", "", server)
        options = channel_options(
            max_send_message_length=IMAGE_BYTES + 8 * MIB,
            enable_http_proxy=int(not is_loopback(target)),
        )
        if ca or server.startswith("https://"):
            credentials = grpc.ssl_channel_credentials(read_file(ca) if ca else None)
            channel = grpc.secure_channel(target, credentials, options)
        else:
            channel = grpc.insecure_channel(target, options)
        return cls(server, channel, default_key(target) if api_key is None else api_key, timeout)

    def call[Request, Reply](
        self,
        method: grpc.UnaryUnaryMultiCallable[Request, Reply],
        request: Request,
        *,
        slow: bool = False,
    ) -> Reply:
        return self.retry(lambda **options: invoke(method, request, **options), slow=slow)

    def stream[Request, Reply](
        self, method: grpc.UnaryStreamMultiCallable[Request, Reply], request: Request
    ) -> Iterator[Reply]:
        """Yields a call's replies. It is sent again only until the first has come."""

        def start(**options: Any) -> Iterator[Reply]:
            replies = cancellable(method(request, **options))
            return chain(list(islice(replies, 1)), replies)

        try:
            yield from self.retry(start, slow=True)
        except grpc.RpcError as error:
            failure = self._explain(error)
            raise LookalikeError(failure.reason, failure.message) from None

    def pages[Reply](
        self, method: grpc.UnaryUnaryMultiCallable[Any, Reply], request: Any
    ) -> Iterator[Reply]:
        """Yields each page of a list. `request.page_size` may be changed between them."""
        while True:
            page: Any = self.call(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def retry[Reply](self, attempt: Callable[..., Reply], *, slow: bool = False) -> Reply:
        """Calls `attempt(timeout=, metadata=)` until it succeeds or waiting is of no use."""
        deadline = time.monotonic() + (SLOW_SECONDS if slow else self.timeout)
        down_since = None
        pause = 0.05
        while True:
            stop_if_cancelled()
            try:
                reply = attempt(timeout=deadline - time.monotonic(), metadata=self._headers())
            except grpc.RpcError as error:
                failure = self._explain(error)
            else:
                self._has_answered.set()
                return reply
            now = time.monotonic()
            is_busy = failure.code == grpc.StatusCode.RESOURCE_EXHAUSTED
            down_since = now if is_busy else down_since or now
            if now + 2 * pause >= min(deadline, down_since + self._patience(failure)):
                raise LookalikeError(failure.reason, failure.message)
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 1.0)

    def _patience(self, failure: FailedCall) -> float:
        if failure.reason == "NO_SERVER" and not self._has_answered.is_set():
            return FIRST_CONTACT_SECONDS
        passing = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)
        return self.timeout if failure.code in passing else 0

    def _headers(self) -> tuple[tuple[str, str], ...]:
        key = self.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise LookalikeError("KEY_REQUIRED", "this API key is not valid")
        return (("authorization", f"Bearer {key}"),) if key else ()

    def _explain(self, error: grpc.RpcError) -> FailedCall:
        failure = FailedCall.of(error, self.server)
        if failure.was_answered:
            self._has_answered.set()
        return failure


@dataclass(frozen=True)
class Scope:
    """What every call on one collection needs."""

    name: str
    connection: Connection = field(repr=False)
