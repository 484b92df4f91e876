"""One Redis server or a cluster, behind the same few calls.

A command whose reply is lost may be sent again, so every write must be safe to repeat.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from lookalike_services.core.errors import Reason, ServiceError

type Command = tuple[str | bytes | int, ...]


def script(source: str, keys: Sequence[str], *arguments: str | bytes | int) -> Command:
    """An atomic step. The source goes along, so no restart or failover can have forgotten it."""
    return ("EVAL", source, len(keys), *keys, *arguments)


class Database:
    def __init__(self, url: str, password: str | None = None, *, cluster: bool = False) -> None:
        options: dict[str, Any] = {"password": password, "socket_timeout": 30, "protocol": 2}
        self._client: Any
        self._is_cluster = cluster
        with self._explained():
            if cluster:
                retry = Retry(ExponentialBackoff(cap=0.5, base=0.05), retries=5)
                self._client = redis.RedisCluster.from_url(url, retry=retry, **options)
            else:
                self._client = redis.Redis.from_url(url, **options)
        self._read_all = self._client.mget_nonatomic if cluster else self._client.mget

    def run(self, *command: str | bytes | int) -> Any:
        with self._explained():
            return self._client.execute_command(*command)

    def run_all(self, commands: Sequence[Command]) -> list[Any]:
        """One round trip, but not one atomic step."""
        if len(commands) <= 1:
            return [self.run(*command) for command in commands]
        with self._explained():
            pipeline = self._client.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            replies: list[Any] = pipeline.execute(raise_on_error=False)
            # Raised here, since the library's own message would quote the command's data.
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
            return replies

    def read_all(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._explained():
            return self._read_all(keys) if keys else []

    def limit_memory(self, size: int) -> None:
        """Above it, Redis still reads and deletes but refuses new data."""
        self.run("CONFIG SET", "maxmemory", size)

    def used_memory(self) -> int:
        return int(self.run("INFO", "memory")["used_memory"])

    def is_ready(self) -> bool:
        try:
            return bool(self.run("PING"))
        except ServiceError:
            return False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.ReadOnlyError:
            # After a failover the address leads to the new primary, but open connections do not.
            if not self._is_cluster:  # whose client finds the new primary by itself
                self._client.connection_pool.update_active_connections_for_reconnect()
                self._client.connection_pool.disconnect(inuse_connections=False)
            message = "Redis takes no writes: it is a replica, or a failover is under way"
            raise ServiceError(Reason.STORAGE_UNAVAILABLE, message) from None
        except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
            if isinstance(error, redis.OutOfMemoryError) or "MISCONF" in str(error):
                message = "Redis has no room left in memory or on disk; free some, or delete images"
                raise ServiceError(Reason.STORAGE_FULL, message) from None
            if type(error) in (redis.ResponseError, redis.DataError):
                raise
            message = f"Redis does not answer: {error}"
            raise ServiceError(Reason.STORAGE_UNAVAILABLE, message) from None
