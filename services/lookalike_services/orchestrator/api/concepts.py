"""The public ConceptService."""

import grpc

from lookalike.v1 import concepts_pb2 as messages
from lookalike.v1.concepts_pb2_grpc import ConceptServiceServicer
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.internal.v1.learner_pb2 import ClassifyRequest, RankRequest, TeachRequest
from lookalike_services.internal.v1.retriever_pb2 import SelectRequest
from lookalike_services.orchestrator.api.concept_requests import draft_of, example_to_classify
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import check_name, invalid
from lookalike_services.orchestrator.image_messages import images_of
from lookalike_services.orchestrator.paging import first_reply, offset_of, page_size


class Concepts(ConceptServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._store = backend.store
        self._learner = backend.learner

    def TeachConcept(
        self, request: messages.TeachConceptRequest, context: grpc.ServicerContext
    ) -> messages.TeachConceptResponse:
        check_name("concept", request.concept)
        teach = TeachRequest(draft=draft_of(self._backend, request), save=True)
        concept = self._learner.call(self._learner.stub.Teach, teach).concept
        return messages.TeachConceptResponse(concept=concept)

    def GetConcept(
        self, request: messages.GetConceptRequest, context: grpc.ServicerContext
    ) -> messages.GetConceptResponse:
        teach = TeachRequest(draft=draft_of(self._backend, request))
        concept = self._learner.call(self._learner.stub.Teach, teach).concept
        return messages.GetConceptResponse(concept=concept)

    def ListConcepts(
        self, request: messages.ListConceptsRequest, context: grpc.ServicerContext
    ) -> messages.ListConceptsResponse:
        size = page_size(request.page_size)
        collection = self._store.collections.get(request.collection)
        later = [
            name for name in self._store.concepts.names(collection) if name > request.page_token
        ]
        reply = messages.ListConceptsResponse(
            next_page_token=later[size - 1] if len(later) > size else ""
        )
        for name in later[:size]:
            if record := self._store.concepts.find(collection, name):
                record.facts.ClearField("rules")
                reply.concepts.append(record.facts)
        return reply

    def DeleteConcept(
        self, request: messages.DeleteConceptRequest, context: grpc.ServicerContext
    ) -> messages.DeleteConceptResponse:
        collection = self._store.collections.get(request.collection)
        self._store.concepts.delete(collection, request.concept)
        return messages.DeleteConceptResponse()

    def FindMatches(
        self, request: messages.FindMatchesRequest, context: grpc.ServicerContext
    ) -> messages.FindMatchesResponse:
        if not 0 <= request.min_probability <= 1:
            raise invalid("min_probability must be from 0 to 1")
        start, size = offset_of(request.page_token), page_size(request.page_size)
        rank = RankRequest(start=start, count=size)
        if request.HasField("min_probability"):
            rank.min_probability = request.min_probability
        matches, passed, count = self._rank(request, rank)
        return messages.FindMatchesResponse(
            matches=matches,
            next_page_token=str(start + passed) if start + passed < count else "",
            match_count=count,
        )

    def SuggestExamples(
        self, request: messages.SuggestExamplesRequest, context: grpc.ServicerContext
    ) -> messages.SuggestExamplesResponse:
        check_limit("suggestions", request.count, limits.SUGGESTIONS)
        if request.count < 0:
            raise invalid("count cannot be negative")
        rank = RankRequest(doubtful=True, count=request.count or 10)
        suggestions, _, _ = self._rank(request, rank)
        return messages.SuggestExamplesResponse(suggestions=suggestions)

    def ClassifyImage(
        self, request: messages.ClassifyImageRequest, context: grpc.ServicerContext
    ) -> messages.ClassifyImageResponse:
        draft = draft_of(self._backend, request)
        image = example_to_classify(self._backend, draft.collection, request)
        classify = ClassifyRequest(draft=draft, image=image)
        return self._learner.call(self._learner.stub.Classify, classify).verdict

    def _rank(
        self,
        asked: messages.FindMatchesRequest | messages.SuggestExamplesRequest,
        rank: RankRequest,
    ) -> tuple[list[messages.Match], int, int]:
        """One reply's matches, how many places of the ranking they span, and its length."""
        rank.draft.CopyFrom(draft_of(self._backend, asked))
        collection = rank.draft.collection
        if asked.where:
            selection = SelectRequest(collection=collection, where=asked.where, with_keys=True)
            rank.only_keys = self._backend.retrievers.select(selection).keys
        reply = self._learner.call(self._learner.stub.Rank, rank)
        ids = [match.image.id for match in reply.matches]
        images = images_of(self._store, collection, ids)
        matches = [match for match in reply.matches if match.image.id in images]
        for match in matches:
            match.image.CopyFrom(images[match.image.id])
        sent = first_reply(matches)
        passed = ids.index(sent[-1].image.id) + 1 if len(sent) < len(matches) else len(ids)
        return sent, passed, reply.count
