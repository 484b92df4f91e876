"""The public FolderService."""

import grpc

from lookalike.v1 import folders_pb2 as messages
from lookalike.v1.folders_pb2_grpc import FolderServiceServicer
from lookalike_services.core import limits
from lookalike_services.core.errors import check_limit
from lookalike_services.orchestrator.checks import check_folder
from lookalike_services.store import Store


class Folders(FolderServiceServicer):
    def __init__(self, store: Store) -> None:
        self._collections = store.collections

    def PutFolder(
        self, request: messages.PutFolderRequest, context: grpc.ServicerContext
    ) -> messages.PutFolderResponse:
        check_folder(request.folder)
        collection = self._collections.get(request.collection)
        folder_ids = {request.folder.id, *self._collections.folders(collection)}
        check_limit("folders in a collection", len(folder_ids), limits.FOLDERS)
        self._collections.put_folder(collection, request.folder)
        return messages.PutFolderResponse()

    def ListFolders(
        self, request: messages.ListFoldersRequest, context: grpc.ServicerContext
    ) -> messages.ListFoldersResponse:
        folders = self._collections.folders(self._collections.get(request.collection))
        return messages.ListFoldersResponse(folders=[folders[each] for each in sorted(folders)])
