"""Who may call what."""

import hmac
from dataclasses import dataclass

from pydantic import SecretStr

from lookalike_services.core.errors import Reason, ServiceError


@dataclass(frozen=True)
class Keys:
    """With no keys at all, anyone may do anything; servers then listen on this machine only."""

    read_write: SecretStr
    read_only: SecretStr | None = None

    def __bool__(self) -> bool:
        return bool(self.read_write or self.read_only)

    def check(self, authorization: str, *, writes: bool) -> bool:
        """Returns whether the caller may write, or raises if it may not make this call."""
        key = authorization.removeprefix("Bearer ").encode(errors="replace")
        if not self or _holds(self.read_write, key):
            return True
        if not (self.read_only and _holds(self.read_only, key)):
            problem = "this API key is not valid" if key else "this server needs an API key"
            raise ServiceError(Reason.KEY_REQUIRED, problem)
        if writes:
            raise ServiceError(Reason.READ_ONLY_KEY, "this API key may only read")
        return False


def _holds(keys: SecretStr, key: bytes) -> bool:
    return any(
        hmac.compare_digest(key, known) for known in keys.get_secret_value().encode().split()
    )
