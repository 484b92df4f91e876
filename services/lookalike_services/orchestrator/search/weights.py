"""Which of a collection's classifiers vote on a query, and with what weights."""

from lookalike.v1.search_pb2 import VOTING_PAPER, SearchRequest
from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.core.features import features_of
from lookalike_services.core.registry import PAPER
from lookalike_services.internal.v1.records_pb2 import CollectionRecord
from lookalike_services.orchestrator.checks import invalid
from lookalike_services.vote.weights import group_of, weights

WORDS_CLASSIFIER = "siglip"


class Electorate:
    def __init__(self, collection: CollectionRecord, asked: SearchRequest) -> None:
        self._names = list(features_of(collection))
        self._by = {_spelt(name, self._names): weight for name, weight in asked.by.items()}
        self._is_paper = asked.vote == VOTING_PAPER
        if not self._names:
            raise empty_collection(collection)
        if self._is_paper and len(set(self._by.values())) > 1:
            raise invalid("the paper's vote gives all classifiers the same weight")
        if self._is_paper and not self._by and not asked.text:
            self._names = [name for name in self._names if name in PAPER] or self._names
        if asked.text:
            self._admit_words(collection, has_examples=bool(asked.like))

    def weights(self) -> dict[str, float]:
        weighted = weights(self._names, self._by)  # which also checks the caller's choices
        return dict.fromkeys(self._eligible(), 1.0) if self._is_paper else weighted

    def excuse(self, name: str, why: str) -> None:
        """Goes on without a classifier, unless nothing could then stand for the caller's choice."""
        self._names.remove(name)
        groups = set(map(group_of, self._names))
        needed = name in self._by or group_of(name) in self._by.keys() - groups
        if needed or not self._names:
            raise ServiceError(Reason.CLASSIFIER_NOT_READY, f"{name} cannot vote: {why}")

    def _eligible(self) -> list[str]:
        """Those that vote, and those that would if others were excused."""
        by = self._by
        return [name for name in self._names if not by or name in by or group_of(name) in by]

    def _admit_words(self, collection: CollectionRecord, *, has_examples: bool) -> None:
        if WORDS_CLASSIFIER not in self._names:
            raise invalid(
                f"search by words needs the profile 'text', and the collection {collection.name!r} "
                f"has {collection.profile!r}; index it again with --profile text"
            )
        self._by = self._by or {WORDS_CLASSIFIER: 1.0}
        if WORDS_CLASSIFIER not in self.weights():
            raise invalid(f"only {WORDS_CLASSIFIER} reads words, and `by` leaves it out")
        if not has_examples:
            for name in set(self._eligible()) - {WORDS_CLASSIFIER}:
                self.excuse(name, "it reads no words, and there is no example")


def _spelt(choice: str, classifiers: list[str]) -> str:
    return "colour" if choice == "color" and choice not in classifiers else choice


def empty_collection(collection: CollectionRecord) -> ServiceError:
    message = f"the collection {collection.name!r} has no images yet; add or index some"
    return ServiceError(Reason.COLLECTION_EMPTY, message)
