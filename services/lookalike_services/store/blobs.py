"""Bulky, rarely read bytes, in a folder or an S3 bucket."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.store.database import Database
from lookalike_services.store.keys import BLOB_FOLDER

PARALLEL_REQUESTS = 16
# An empty object. Without it, this is not the place that Redis's records refer to.
MARKER = "marker"


class BlobStore:
    """Names are relative to a folder that only this Redis's services use, so buckets can be shared.

    Nothing is opened until it is needed, so that searches never depend on it.
    """

    def __init__(self, location: str, database: Database) -> None:
        self._location = location
        self._root = None if location.startswith("s3://") else Path(location).absolute()
        self._database = database
        self._opened: dict[str, LocalStore | S3Store] = {}
        self._pool = ThreadPoolExecutor(PARALLEL_REQUESTS)

    def put(self, blobs: Mapping[str, bytes]) -> None:
        """Returns once they are durable."""
        if not blobs:
            return
        try:
            with self._explained():
                store = self._open()
                self._each(lambda name: _put(store, name, blobs[name]), list(blobs))
                _sync_folders(store, blobs)
        except ServiceError as error:
            if error.reason is Reason.STORAGE_FULL:  # or those that fitted would keep it full
                self.delete(list(blobs))
            raise

    def get(self, names: Sequence[str]) -> list[bytes | None]:
        return self._fetch(lambda store, name: bytes(obstore.get(store, name).bytes()), names)

    def exist(self, names: Sequence[str]) -> list[bool]:
        return [found is not None for found in self._fetch(obstore.head, names)]

    def delete(self, names: Sequence[str]) -> None:
        self._fetch(obstore.delete, names)

    def written_before(self, seconds: float) -> Iterator[tuple[str, bool]]:
        """Every blob's name, and whether it is from before this time since 1970."""
        with self._explained():
            store = self._open()
            for page in obstore.list(store, chunk_size=1_000):
                for blob in page:
                    if blob["path"] != MARKER:
                        yield blob["path"], blob["last_modified"].timestamp() < seconds

    def delete_unfinished(self, seconds: float) -> None:
        """A crash in the middle of a write to a folder leaves a file that obstore does not list."""
        with self._explained():
            if isinstance(store := self._open(), LocalStore) and store.prefix:
                for file in store.prefix.glob("??/*#*"):
                    if file.stat().st_mtime < seconds:
                        file.unlink(missing_ok=True)

    def is_ready(self) -> bool:
        try:
            return not self._database.run("GET", BLOB_FOLDER) or self.exist([MARKER])[0]
        except ServiceError:
            return False

    def _fetch[Result](
        self, request: Callable[[LocalStore | S3Store, str], Result], names: Sequence[str]
    ) -> list[Result | None]:
        def attempt(name: str) -> Result | None:
            try:
                return request(store, name)
            except FileNotFoundError:
                return None

        if not names:
            return []
        with self._explained():
            store = self._open()
            return self._each(attempt, names) if self._root is None else [*map(attempt, names)]

    def _each[Result](self, task: Callable[[str], Result], names: Sequence[str]) -> list[Result]:
        """Side by side. After a failure none is begun, and none is left running."""
        if len(names) == 1:
            return [task(names[0])]
        running = [self._pool.submit(task, name) for name in names]
        wait(running, return_when=FIRST_EXCEPTION)
        wait([each for each in running if not each.cancel()])
        return [each.result() for each in running if not each.cancelled()]

    def _open(self) -> LocalStore | S3Store:
        """Asks Redis each time, since it may have been replaced by a backup."""
        folder = (self._database.run("GET", BLOB_FOLDER) or b"").decode() or self._new_folder()
        if folder not in self._opened:
            try:
                obstore.head(store := self._store(folder), MARKER)
            except FileNotFoundError:
                raise ServiceError(
                    Reason.STORAGE_UNAVAILABLE,
                    f"the blob store {self._location} lacks {folder}/{MARKER}, so it is not the "
                    "one that goes with this Redis; give every service the same LOOKALIKE_BLOBS",
                ) from None
            self._opened[folder] = store
        return self._opened[folder]

    def _new_folder(self) -> str:
        folder = secrets.token_hex(8)
        if self._root:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._root / folder).mkdir(mode=0o700)
            _sync(self._root)
        _put(store := self._store(folder), MARKER, b"")
        _sync_folders(store, [MARKER])
        self._database.run("SETNX", BLOB_FOLDER, folder)
        if (first := self._database.run("GET", BLOB_FOLDER).decode()) != folder:
            obstore.delete(store, MARKER)
        return str(first)

    def _store(self, folder: str) -> LocalStore | S3Store:
        if self._root:
            (self._root / folder).stat()  # obstore would call a missing one a generic error
            return LocalStore(self._root / folder)
        return S3Store.from_url(
            f"{self._location.rstrip('/')}/{folder}",
            client_options={"allow_http": True, "timeout": timedelta(seconds=20)},
            # Many, since a busy server refuses some requests; quick, since a caller is waiting.
            retry_config={
                "max_retries": 10,
                "retry_timeout": timedelta(seconds=10),
                "backoff": {
                    "init_backoff": timedelta(milliseconds=30),
                    "max_backoff": timedelta(milliseconds=120),
                },
            },
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0]
            if any(words in cause.lower() for words in ("no space left", "quota exceeded")):
                message = f"the blob store {self._location} is full; make room, or delete images"
                raise ServiceError(Reason.STORAGE_FULL, message) from None
            message = f"the blob store {self._location} cannot be used: {cause}"
            raise ServiceError(Reason.STORAGE_UNAVAILABLE, message) from None


def _put(store: LocalStore | S3Store, name: str, data: bytes) -> None:
    obstore.put(store, name, data, use_multipart=False)
    if isinstance(store, LocalStore) and store.prefix:  # obstore leaves it in the page cache
        _sync(store.prefix / name)


def _sync_folders(store: LocalStore | S3Store, names: Iterable[str]) -> None:
    if isinstance(store, LocalStore) and store.prefix:
        for folder in {store.prefix, *((store.prefix / name).parent for name in names)}:
            _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
