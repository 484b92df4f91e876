"""The learner's gRPC service."""

import threading
from weakref import WeakKeyDictionary

import grpc

from lookalike.v1.images_pb2 import Image
from lookalike_services.internal.v1 import learner_pb2 as messages
from lookalike_services.internal.v1 import learner_pb2_grpc as service
from lookalike_services.internal.v1.learner_pb2 import Subject
from lookalike_services.internal.v1.records_pb2 import ConceptRecord
from lookalike_services.learner.concepts.explanation import describe, explain
from lookalike_services.learner.concepts.marks import after_lesson
from lookalike_services.learner.concepts.ranking import Ranking, rank
from lookalike_services.learner.concepts.training import Teacher
from lookalike_services.learner.image_cache import Gallery
from lookalike_services.learner.resemblance.model import is_outdated
from lookalike_services.learner.tree.decision_tree import CUT_OFF
from lookalike_services.learner.tree.induction import warm_up
from lookalike_services.runtime.server import Endpoint, repeat
from lookalike_services.runtime.settings import Settings
from lookalike_services.store import Store
from lookalike_services.store.concepts import unknown_concept
from lookalike_services.store.follower import Followers


def endpoints(settings: Settings) -> list[Endpoint]:
    threading.Thread(target=warm_up, daemon=True).start()
    store = Store(settings)
    galleries = Followers(store, Gallery)

    def follow() -> None:
        # A collection that nobody teaches costs no memory here.
        galleries.follow(is_wanted=lambda collection: bool(store.concepts.names(collection)))

    follow()
    repeat(follow, 0.5)
    add = service.add_LearnerServiceServicer_to_server
    return [Endpoint(Learner(store, galleries), add, messages.DESCRIPTOR)]


class Learner(service.LearnerServiceServicer):
    def __init__(self, store: Store, galleries: Followers[Gallery]) -> None:
        self._store = store
        self._galleries = galleries
        # The last ranking of each gallery serves the further pages, and searches in a concept.
        self._rankings: WeakKeyDictionary[Gallery, tuple[object, Ranking]] = WeakKeyDictionary()

    def Teach(
        self, request: messages.TeachRequest, context: grpc.ServicerContext
    ) -> messages.TeachResponse:
        subject = request.subject
        with self._galleries.of(subject.collection).current() as gallery:

            def learn(old: ConceptRecord | None) -> ConceptRecord:
                return self._learn(old, subject, gallery, validate=True)

            concepts, place = self._store.concepts, (subject.collection, subject.concept)
            record = concepts.update(*place, learn) if request.save else None
            return messages.TeachResponse(
                concept=describe(record or learn(concepts.find(*place)), gallery)
            )

    def Rank(
        self, request: messages.RankRequest, context: grpc.ServicerContext
    ) -> messages.RankResponse:
        with self._galleries.of(request.subject.collection).current() as gallery:
            concept = self._concept(request.subject, gallery)
            ranked, verdicts = self._ranking(gallery, concept)
            if request.HasField("only_keys"):
                ranked = ranked[gallery.rows.among(request.only_keys)[ranked]]
            if request.doubtful:
                unmarked = gallery.is_unmarked(concept.examples)[ranked]
                rows = Ranking(ranked[unmarked], verdicts).doubtful(request.count)
            else:
                least = request.min_probability if request.HasField("min_probability") else CUT_OFF
                rows = Ranking(ranked, verdicts).at_least(least)
            reply = messages.RankResponse(count=len(rows))
            for row in rows[request.start :][: request.count].tolist():
                reply.matches.add(
                    image=Image(id=gallery.rows.ids[row]),
                    probability=verdicts.probabilities[row],
                    leaf=verdicts.leaves[row],
                )
            return reply

    def Match(
        self, request: messages.MatchRequest, context: grpc.ServicerContext
    ) -> messages.MatchResponse:
        subject = Subject(collection=request.collection, concept=request.concept)
        with self._galleries.of(request.collection).current() as gallery:
            rows = self._ranking(gallery, self._concept(subject, gallery)).at_least(CUT_OFF)
            return messages.MatchResponse(keys=gallery.rows.keys[rows].tobytes())

    def Classify(
        self, request: messages.ClassifyRequest, context: grpc.ServicerContext
    ) -> messages.ClassifyResponse:
        with self._galleries.of(request.subject.collection).current() as gallery:
            concept = self._concept(request.subject, gallery)
            return messages.ClassifyResponse(verdict=explain(concept, gallery, request.image))

    def _concept(self, subject: Subject, gallery: Gallery) -> ConceptRecord:
        old = self._store.concepts.find(subject.collection, subject.concept)
        return self._learn(old, subject, gallery, validate=False)

    def _learn(
        self, old: ConceptRecord | None, subject: Subject, gallery: Gallery, *, validate: bool
    ) -> ConceptRecord:
        if old is None and not subject.HasField("lesson"):
            raise unknown_concept(subject.collection, subject.concept)
        if old and not (subject.lesson.ByteSize() or subject.files or is_outdated(old, gallery)):
            return old
        concept = after_lesson(old or ConceptRecord(), subject, self._store.images, gallery)
        as_written = bool(subject.lesson.rules.strip())
        Teacher(concept, gallery).teach(as_written=as_written, validate=validate)
        return concept

    def _ranking(self, gallery: Gallery, concept: ConceptRecord) -> Ranking:
        basis = gallery.changes, concept.facts.rules, list(concept.terms), concept.bias
        if gallery not in self._rankings or self._rankings[gallery][0] != basis:
            self._rankings[gallery] = basis, rank(gallery, concept)
        return self._rankings[gallery][1]
