"""The public KeyService."""

from collections.abc import Iterator, Sequence

import grpc

from lookalike.v1 import keys_pb2 as messages
from lookalike.v1.keys_pb2_grpc import KeyServiceServicer
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.orchestrator.backend import Backend
from lookalike_services.orchestrator.checks import check_name, invalid
from lookalike_services.orchestrator.paging import first_reply, page_size
from lookalike_services.store.api_keys import KeyRecord

# Their records are read with the key's, on every call.


class ApiKeys(KeyServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._settings = backend.settings
        self._store = backend.store

    def CreateKey(
        self, request: messages.CreateKeyRequest, context: grpc.ServicerContext
    ) -> messages.CreateKeyResponse:
        if not self._settings.api_keys and not self._settings.read_only_keys:
            raise invalid(
                "this server asks for no key, so a key would limit nobody; "
                "start it with LOOKALIKE_API_KEYS first"
            )
        if request.label:
            check_name("labelled key", request.label)
        names = sorted(set(request.collections))
        check_limit("collections of a key", len(names), limits.COLLECTIONS_PER_KEY)
        collections = [self._store.collections.get(name) for name in names]
        record, secret = self._store.api_keys.create(
            request.label, collections, read_only=request.read_only
        )
        [key] = self._described([record])
        return messages.CreateKeyResponse(key=key, secret=secret)

    def ListKeys(
        self, request: messages.ListKeysRequest, context: grpc.ServicerContext
    ) -> messages.ListKeysResponse:
        later = [each for each in self._store.api_keys.all() if each.id > request.page_token]
        keys = first_reply(self._described(later[: page_size(request.page_size)]))
        token = keys[-1].id if len(keys) < len(later) else ""
        return messages.ListKeysResponse(keys=keys, next_page_token=token)

    def RevokeKey(
        self, request: messages.RevokeKeyRequest, context: grpc.ServicerContext
    ) -> messages.RevokeKeyResponse:
        [key] = self._described([self._store.api_keys.revoke(request.id.strip())])
        return messages.RevokeKeyResponse(key=key)

    def _described(self, records: Sequence[KeyRecord]) -> Iterator[messages.ApiKey]:
        existing = {collection.id for collection in self._store.collections.all()}
        for record in records:
            yield messages.ApiKey(
                id=record.id,
                label=record.label,
                collections=record.collections,
                deleted_collections=sorted(record.collections.keys() - record.remaining(existing)),
                read_only=record.read_only,
                created=record.created,
            )
