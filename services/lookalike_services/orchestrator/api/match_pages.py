"""Pages of a concept's matches that neither skip nor repeat while others write or teach.

A token names the last match, by its place in the ranking, and the model that ranked it.
"""

import base64
import hashlib
from collections.abc import Callable
from contextlib import suppress

from google.protobuf.message import DecodeError

from lookalike_services.core.errors import ServiceError
from lookalike_services.internal.v1.learner_pb2 import MatchPageToken, RankedImage
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ConceptRecord
from lookalike_services.orchestrator.checks import invalid
from lookalike_services.orchestrator.paging import foreign_token
from lookalike_services.store.concepts import ConceptStore


class MatchPages:
    def __init__(self, concepts: ConceptStore, collection: CollectionRecord, name: str) -> None:
        self._concepts = concepts
        self._collection = collection
        self._name = name

    def token_after(self, last: RankedImage, model: ConceptRecord) -> str:
        token = MatchPageToken(digest=_digest(model), last=last)
        with suppress(ServiceError):  # a full Redis must not stop reading
            self._concepts.keep_paged(self._collection, token.digest, model)
        return base64.b64encode(token.SerializeToString(), b"-_").decode()

    def resume(
        self, page_token: str, current_model: Callable[[], ConceptRecord]
    ) -> tuple[ConceptRecord, RankedImage | None]:
        """The model to rank by, and the place to go on after."""
        if not page_token:
            return current_model(), None
        try:
            token = MatchPageToken.FromString(base64.b64decode(page_token, b"-_", validate=True))
        except ValueError, DecodeError:
            raise foreign_token() from None
        if not (token.digest and token.last.id):
            raise foreign_token()
        model = self._concepts.paged(self._collection, token.digest) or current_model()
        if model.facts.name != self._name:
            raise foreign_token()
        if _digest(model) != token.digest:
            raise invalid("the concept has changed since the first page; ask again from the start")
        return model, token.last


def _digest(model: ConceptRecord) -> bytes:
    return hashlib.blake2b(model.SerializeToString(), digest_size=16).digest()
