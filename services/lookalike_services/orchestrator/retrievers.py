"""Asks every shard. If one does not answer, the call fails: no answer is silently shorter."""

import heapq
from collections.abc import Callable, Sequence
from itertools import islice

import grpc
from pydantic import SecretStr

from lookalike.v1.metadata_pb2 import Condition
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.metadata import kind_of, operands_of
from lookalike_services.internal.v1 import retriever_pb2 as messages
from lookalike_services.internal.v1.retriever_pb2_grpc import RetrieverServiceStub
from lookalike_services.orchestrator.checks import check_filter
from lookalike_services.runtime.peers import SHARD_HEADER, Peer

type Method[Request, Reply] = Callable[
    [RetrieverServiceStub], grpc.UnaryUnaryMultiCallable[Request, Reply]
]


class Retrievers:
    def __init__(self, targets: Sequence[str], key: SecretStr) -> None:
        self.shards = [
            Peer(
                f"retriever of shard {shard}" if len(targets) > 1 else "retriever",
                target,
                RetrieverServiceStub,
                key,
                (SHARD_HEADER, f"{shard}/{len(targets)}"),
            )
            for shard, target in enumerate(targets)
        ]

    def search(self, request: messages.SearchRequest) -> list[messages.SearchResponse]:
        try:
            replies = self._ask_one_generation(lambda stub: stub.Search, request)
        except ServiceError as error:
            if error.reason not in (Reason.SERVICE_UNAVAILABLE, Reason.TOO_SLOW):
                raise
            names = ", ".join(sorted(request.weights))
            raise ServiceError(error.reason, f"no vote from {names}: {error}") from None
        _check_kinds(request.where, replies)
        return replies

    def select(self, request: messages.SelectRequest) -> messages.SelectResponse:
        """The answer of all shards as one."""
        check_filter(request.where)
        replies = self._ask(lambda stub: stub.Select, request)
        _check_kinds(request.where, replies)
        return messages.SelectResponse(
            count=sum(reply.count for reply in replies),
            ids=islice(heapq.merge(*(reply.ids for reply in replies)), request.limit),
            incomplete=[each for reply in replies for each in reply.incomplete],
            keys=b"".join(reply.keys for reply in replies),
        )

    def survey(self, request: messages.SurveyRequest) -> list[messages.SurveyResponse]:
        return self._ask_one_generation(lambda stub: stub.Survey, request)

    def inspect(self, request: messages.InspectRequest) -> list[messages.InspectResponse]:
        return self._ask(lambda stub: stub.Inspect, request)

    def _ask[Request, Reply](self, method: Method[Request, Reply], request: Request) -> list[Reply]:
        first, *others = self.shards
        waiting = [shard.start(method(shard.stub), request) for shard in others]
        return [first.call(method(first.stub), request), *(wait() for wait in waiting)]

    def _ask_one_generation[
        DatedRequest: (messages.SearchRequest, messages.SurveyRequest),
        DatedReply: (messages.SearchResponse, messages.SurveyResponse),
    ](self, method: Method[DatedRequest, DatedReply], request: DatedRequest) -> list[DatedReply]:
        """Falls back to the oldest, which is loaded already, and then waits for the newest."""
        for agree_on in (min, max, max, max):
            replies = self._ask(method, request)
            generations = {reply.generation for reply in replies}
            if len(generations) == 1:
                return replies
            request.generation = agree_on(generations)
        raise ServiceError(Reason.SERVICE_UNAVAILABLE, "the shards are changing to new maps")


def _check_kinds(
    where: Sequence[Condition], replies: Sequence[messages.SearchResponse | messages.SelectResponse]
) -> None:
    for condition in where:
        held = {kind for reply in replies for kind in reply.kinds[condition.key].names}
        wrong = {kind_of(value) for value in operands_of(condition)} - held
        if held and wrong:
            raise ServiceError(
                Reason.WRONG_TYPE,
                f"the values of {condition.key!r} are of type {' or '.join(sorted(held))}, "
                f"but the filter compares them with a {min(wrong)} value",
            )
