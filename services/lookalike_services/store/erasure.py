"""Erases deleted data from Redis's append-only file, which holds each write until rewritten."""

import time

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.store.database import Database


class Eraser:
    """For a single Redis server that takes no snapshots, since those reset its count of writes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._erased: tuple[str, int] | None = None

    def skip_past_writes(self) -> None:
        """For a caller who knows that the file holds nothing to erase."""
        self._erased = self._writes()

    def is_due(self) -> bool:
        """Any write counts, since one may replace metadata as well as add it."""
        return self._writes() != self._erased

    def erase(self) -> None:
        """Returns once the file has nothing that was deleted or replaced before this call."""
        if not self.is_due():
            return
        writes = self._writes()
        self._wait_for_rewrite()  # one that is under way may have begun before those writes
        self._database.run("BGREWRITEAOF")
        if not self._wait_for_rewrite():
            message = "Redis could not rewrite its append-only file, so deleted data is still in it"
            raise ServiceError(Reason.STORAGE_FULL, message)
        self._erased = writes

    def _writes(self) -> tuple[str, int]:
        info = self._database.run("INFO", "server", "persistence")
        return info["run_id"], info["rdb_changes_since_last_save"]

    def _wait_for_rewrite(self) -> bool:
        """Returns whether the last one succeeded."""
        while True:
            info = self._database.run("INFO", "persistence")
            if not (info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]):
                return bool(info["aof_last_bgrewrite_status"] == "ok")
            time.sleep(0.05)
