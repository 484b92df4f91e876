"""The learner's gRPC service."""

from weakref import WeakKeyDictionary

import grpc

from lookalike.v1.images_pb2 import Image
from lookalike_services.core.kernels import compile_elsewhere
from lookalike_services.internal.v1 import learner_pb2 as messages
from lookalike_services.internal.v1 import learner_pb2_grpc as service
from lookalike_services.internal.v1.learner_pb2 import ConceptDraft
from lookalike_services.internal.v1.records_pb2 import ConceptRecord
from lookalike_services.learner.concepts.explanation import describe, explain
from lookalike_services.learner.concepts.marks import apply_lesson
from lookalike_services.learner.concepts.ranking import Ranking, rank
from lookalike_services.learner.concepts.training import ConceptTrainer
from lookalike_services.learner.image_cache import ImageCache
from lookalike_services.learner.resemblance.model import is_outdated
from lookalike_services.learner.tree.decision_tree import CUT_OFF
from lookalike_services.learner.tree.induction import warm_up
from lookalike_services.runtime.server import Endpoint, repeat
from lookalike_services.runtime.settings import Settings
from lookalike_services.store import Store
from lookalike_services.store.concepts import unknown_concept
from lookalike_services.store.follower import Followers


def endpoints(settings: Settings) -> list[Endpoint]:
    compile_elsewhere(warm_up)
    store = Store(settings)
    caches = Followers(store, ImageCache)

    def follow() -> None:
        # A collection that nobody teaches costs no memory here.
        caches.follow(is_wanted=lambda collection: bool(store.concepts.names(collection)))

    follow()
    repeat(follow, 0.5)
    add = service.add_LearnerServiceServicer_to_server
    return [Endpoint(Learner(store, caches), add, messages.DESCRIPTOR)]


class Learner(service.LearnerServiceServicer):
    def __init__(self, store: Store, caches: Followers[ImageCache]) -> None:
        self._store = store
        self._caches = caches
        # The last ranking of each cache serves the further pages, and searches in a concept.
        self._rankings: WeakKeyDictionary[ImageCache, tuple[object, Ranking]] = WeakKeyDictionary()

    def Teach(
        self, request: messages.TeachRequest, context: grpc.ServicerContext
    ) -> messages.TeachResponse:
        draft = request.draft
        with self._caches.of(draft.collection).current() as cache:

            def learn(old: ConceptRecord | None) -> ConceptRecord:
                return self._learn(old, draft, cache, validate=True)

            concepts, place = self._store.concepts, (draft.collection, draft.concept)
            record = concepts.update(*place, learn) if request.save else None
            return messages.TeachResponse(
                concept=describe(record or learn(concepts.find(*place)), cache)
            )

    def Rank(
        self, request: messages.RankRequest, context: grpc.ServicerContext
    ) -> messages.RankResponse:
        with self._caches.of(request.draft.collection).current() as cache:
            concept = self._concept(request.draft, cache)
            ranked, predictions = self._ranking(cache, concept)
            if request.HasField("only_keys"):
                ranked = ranked[cache.rows.among(request.only_keys)[ranked]]
            if request.doubtful:
                unmarked = cache.is_unmarked(concept.examples)[ranked]
                rows = Ranking(ranked[unmarked], predictions).doubtful(request.count)
            else:
                least = request.min_probability if request.HasField("min_probability") else CUT_OFF
                rows = Ranking(ranked, predictions).at_least(least)
            reply = messages.RankResponse(count=len(rows))
            for row in rows[request.start :][: request.count].tolist():
                reply.matches.add(
                    image=Image(id=cache.rows.ids[row]),
                    probability=predictions.probabilities[row],
                    leaf=predictions.leaves[row],
                )
            return reply

    def Match(
        self, request: messages.MatchRequest, context: grpc.ServicerContext
    ) -> messages.MatchResponse:
        draft = ConceptDraft(collection=request.collection, concept=request.concept)
        with self._caches.of(request.collection).current() as cache:
            rows = self._ranking(cache, self._concept(draft, cache)).at_least(CUT_OFF)
            return messages.MatchResponse(keys=cache.rows.keys[rows].tobytes())

    def Classify(
        self, request: messages.ClassifyRequest, context: grpc.ServicerContext
    ) -> messages.ClassifyResponse:
        with self._caches.of(request.draft.collection).current() as cache:
            concept = self._concept(request.draft, cache)
            return messages.ClassifyResponse(verdict=explain(concept, cache, request.image))

    def _concept(self, draft: ConceptDraft, cache: ImageCache) -> ConceptRecord:
        old = self._store.concepts.find(draft.collection, draft.concept)
        return self._learn(old, draft, cache, validate=False)

    def _learn(
        self, old: ConceptRecord | None, draft: ConceptDraft, cache: ImageCache, *, validate: bool
    ) -> ConceptRecord:
        if old is None and not draft.HasField("lesson"):
            raise unknown_concept(draft.collection, draft.concept)
        if old and not (draft.lesson.ByteSize() or draft.files or is_outdated(old, cache)):
            return old
        concept = apply_lesson(old or ConceptRecord(), draft, self._store.images, cache)
        as_written = bool(draft.lesson.rules.strip())
        earlier = None if draft.lesson.start_over or draft.lesson.HasField("rules") else old
        ConceptTrainer(concept, cache).teach(earlier, as_written=as_written, validate=validate)
        return concept

    def _ranking(self, cache: ImageCache, concept: ConceptRecord) -> Ranking:
        basis = cache.changes, concept.facts.rules, list(concept.terms), concept.bias
        last = self._rankings.get(cache)
        if last is None or last[0] != basis:
            last = self._rankings[cache] = basis, rank(cache, concept)
        return last[1]
