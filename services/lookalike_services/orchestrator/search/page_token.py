"""How far a paged search has got.

The token lists the hits so far, where an offset would skip or repeat some after any write. The
server keeps nothing, so any replica can go on.
"""

import base64
import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass

from lookalike_services.core import limits
from lookalike_services.core.rows import key_of
from lookalike_services.orchestrator.paging import foreign_token


@dataclass(frozen=True)
class Position:
    keys: frozenset[int] = frozenset()  # of the hits so far
    score: float = math.inf  # of the last

    @classmethod
    def of(cls, token: str) -> Position:
        if not token:
            return cls()
        try:
            packed = base64.b64decode(token, b"-_", validate=True)
            score, *keys = struct.unpack(f"<d{len(packed) // 8 - 1}Q", packed)
        except ValueError, struct.error:
            raise foreign_token() from None
        if not 0 < len(keys) < limits.RESULT_DEPTH:
            raise foreign_token()
        return cls(frozenset(keys), score)

    def token_after(self, names: Iterable[str], score: float) -> str:
        """Empty once no page may follow."""
        keys = sorted(self.keys.union(map(key_of, names)))
        packed = struct.pack(f"<d{len(keys)}Q", score, *keys)
        return base64.b64encode(packed, b"-_").decode() if len(keys) < limits.RESULT_DEPTH else ""
