"""A claim is a record's hold on content. It says when it was made, and which fields it needs."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Sequence

from lookalike_services.store.database import Database
from lookalike_services.store.keys import FIELD_LISTS

# The time and random bytes come first. A claim of format 1 is this long, and all random.
HEAD_BYTES = 12


def new_claim(needs: bytes) -> bytes:
    return int(time.time()).to_bytes(4) + secrets.token_bytes(HEAD_BYTES - 4) + needs


def is_older(claim: bytes, seconds: float) -> bool:
    """Than this time since 1970."""
    return len(claim) == HEAD_BYTES or int.from_bytes(claim[:4]) < seconds


def needs_of(fields: Iterable[str]) -> bytes:
    return hashlib.blake2b(" ".join(sorted(fields)).encode(), digest_size=8).digest()


def is_for(claim: bytes, fields: Iterable[str]) -> bool:
    """Whether it needs exactly these."""
    return claim[HEAD_BYTES:] == needs_of(fields)


class FieldLists:
    """There are only a few, so a claim names its list by a digest."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def register(self, fields: Sequence[str]) -> bytes:
        text = " ".join(sorted(fields))
        digest = needs_of(fields)
        if not self._database.run("HEXISTS", FIELD_LISTS, digest):  # reading waits for no disk
            self._database.run("HSET", FIELD_LISTS, digest, text)
        return digest

    def all(self) -> dict[bytes, set[str]]:
        stored = self._database.run("HGETALL", FIELD_LISTS)
        return {digest: set(text.decode().split()) for digest, text in stored.items()}
