"""The Redis of `lookalike up`: loads its files or says why not, and looks after their disk."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from lookalike_services.cli.local.append_only import AppendOnlyFiles, is_base, salvage
from lookalike_services.cli.local.redis_server import find_redis, memory_limit, redis_command
from lookalike_services.cli.local.supervisor import Child, ChildFailed, Supervisor
from lookalike_services.core.errors import ServiceError, StartError
from lookalike_services.runtime.settings import Settings
from lookalike_services.store import Store
from lookalike_services.store.erasure import Eraser

DISK_RESERVE_BYTES = 128 * 1024 * 1024

# What Redis and Valkey log when they give up loading.
_UNREADABLE_FILE = re.compile(r"reading the append only file ([\w.]+\.aof)")
_UNKNOWN_COMMAND = re.compile(r"[Uu]nknown command '(\w+)'")
_CUT = "Unexpected end of file"


class Storage:
    def __init__(
        self,
        settings: Settings,
        folder: Path,
        lock: int,
        supervisor: Supervisor,
        report: Callable[[str], None],
    ) -> None:
        address = supervisor.sockets / "redis"
        self.url = f"unix://{address}"
        local = {"redis_url": SecretStr(self.url), "redis_password": None, "redis_cluster": False}
        self._store = Store(settings.model_copy(update=local))
        self._files = AppendOnlyFiles(folder)
        self._eraser = Eraser(self._store.database)
        self._was_full = False
        self._supervisor, self._report = supervisor, report
        command = redis_command(find_redis(settings.cache_dir), folder, address)
        # Redis holds the lock too, so no second one can open its files while it lives.
        # Its socket opens before it has read them, so only an answer shows that it is ready.
        self.child = Child("redis", command, self._store.database.is_ready, inherits=[lock])

    def open(self, *, repair: bool) -> None:
        """The first start, before anything can write."""
        self.start(repair=repair)
        if repair:  # their maps may have lost a piece
            for collection in self._store.collections.all():
                self._store.generations.discard(collection)
        if not self._files.size("incr"):
            self._eraser.skip_past_writes()

    def start(self, *, repair: bool = False) -> None:
        """Returns once Redis has loaded. No file is changed before a copy of it is kept."""
        if self._files.lacks_manifest():
            raise StartError(self._unusable("the file appendonly.aof.manifest is missing"))
        for file, size in self._files.recorded_sizes().items():
            if (lost := size - file.stat().st_size) > 0:
                self._report(f"{file} was cut: {lost:,} bytes are gone since it was last used.")
                if is_base(file) and not repair:
                    raise StartError(self._damaged(file))
        while failure := self._launch():
            self._repair(failure, allowed=repair)
        self._files.record_sizes()

    def close(self) -> None:
        """Call it when nothing writes any more."""
        self.erase()
        self._files.record_sizes()

    def guard_disk(self) -> None:
        """Redis exits when it cannot write its file. Refusing new data first keeps it serving."""
        is_full = self._room() < 0
        if is_full and not self._was_full:
            data = self._files.folder.parent
            self._report(f"The disk of {data} is full, so nothing can be added until it has room.")
        if is_full or self._was_full:
            with suppress(ServiceError):
                self._store.database.limit_memory(1 if is_full else memory_limit())
        self._was_full = is_full

    def erase(self) -> None:
        """Rewrites the files without what was deleted, if the disk has room for that."""
        try:
            if not self._eraser.is_due():
                return
            needed = min(self._files.size(), self._store.database.used_memory())
            if needed > self._room():
                self._report("The disk is too full to erase deleted images from Redis's files.")
            else:
                self._eraser.erase()
        except ServiceError as error:
            self._report(f"Deleted images were not erased from the disk this time: {error}")

    def _room(self) -> int:
        return shutil.disk_usage(self._files.folder.parent).free - DISK_RESERVE_BYTES

    def _launch(self) -> ChildFailed | None:
        try:
            self._supervisor.start([self.child])
        except ChildFailed as failure:
            return failure
        return None

    def _repair(self, failure: ChildFailed, *, allowed: bool) -> None:
        """Repairs unasked only what a crash leaves: an incr file whose last write is unfinished."""
        if not (found := _UNREADABLE_FILE.search(failure.output)):
            if re.search("AOF|append.only", failure.output.rstrip().rpartition("\n")[2]):
                raise StartError(self._unusable(str(failure)))
            raise failure
        file = self._files.folder / found[1]
        size = file.stat().st_size
        # A damaged length reads like a cut too, but leaves the size as it was.
        was_resized = size != self._files.recorded_sizes().get(file)
        is_cut = _CUT in failure.output and was_resized
        if not (allowed or (is_cut and not is_base(file))):
            raise StartError(self._damaged(file))
        copy = self._files.keep_copy()
        unknown = _UNKNOWN_COMMAND.search(failure.output)
        salvage(file, unknown[1].encode() if unknown else None)
        if not (lost := size - file.stat().st_size):
            shutil.rmtree(copy)
            raise StartError(self._unusable(f"{file.name} cannot be repaired"))
        cause = "ends in the middle of a write, as after a crash" if is_cut else "was damaged"
        self._report(
            f"{file} {cause}, so {lost:,} bytes of it were dropped. Index your folders again, and "
            f"check the metadata and concepts. The files as they were are kept in {copy}; "
            "delete that folder when all is well."
        )

    def _damaged(self, file: Path) -> str:
        loss = "what the damaged part held" if is_base(file) else "the writes after the damage"
        return (
            f"{file} is damaged, and was left as it is. Put a backup of {self._files.folder} in "
            f"its place, or run `lookalike up --repair`, which keeps a copy and loses {loss}"
        )

    def _unusable(self, cause: str) -> str:
        return (
            f"the data in {self._files.folder} cannot be read, and was left as it is. Put a backup "
            f"in its place, or move the folder away to start empty. The cause: {cause}"
        )
