"""Calls to every shard of a service, and each shard's check that a call was meant for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import grpc

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.peers import Peer
from lookalike_services.runtime.settings import Settings

SHARD_HEADER = "lookalike-shard"

type Method[Stub, Request, Reply] = Callable[[Stub], grpc.UnaryUnaryMultiCallable[Request, Reply]]


@dataclass(frozen=True)
class Share:
    """The part of every collection that the replicas of one shard hold."""

    role: str
    shard: int
    shards: int

    @property
    def name(self) -> str:
        return f"{self.role} of shard {self.shard}" if self.shards > 1 else self.role

    @property
    def header(self) -> tuple[str, str]:
        return SHARD_HEADER, f"{self.shard}/{self.shards}"

    def check(self, context: grpc.ServicerContext) -> None:
        """While shards are being added or removed, a wrong share would shorten answers unseen."""
        key, held = self.header
        if (wanted := dict(context.invocation_metadata()).get(key)) != held:
            message = f"a {self.role} holds shard {held}, but was called for {wanted!s}"
            raise ServiceError(Reason.SERVICE_UNAVAILABLE, message)


def connect_shards[Stub](
    role: str, targets: Sequence[str], stub: Callable[[grpc.Channel], Stub], settings: Settings
) -> list[Peer[Stub]]:
    shares = (Share(role, shard, len(targets)) for shard in range(len(targets)))
    return [
        Peer(share.name, targets[share.shard], stub, settings, share.header) for share in shares
    ]


def ask_all[Stub, Request, Reply](
    shards: Sequence[Peer[Stub]], method: Method[Stub, Request, Reply], request: Request
) -> list[Reply]:
    """If one shard does not answer, the call fails: no answer is silently shorter."""
    first, *others = shards
    waiting = [shard.start(method(shard.stub), request) for shard in others]
    return [first.call(method(first.stub), request), *(wait() for wait in waiting)]
