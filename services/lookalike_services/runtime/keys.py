"""Tells from a call's key what its caller may do."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import SecretStr

from lookalike_services.core.errors import Reason, ServiceError
from lookalike_services.runtime.access import Access

# As `lookalike keys create` makes them.
MADE_KEY = re.compile(r"lk_(?P<id>[0-9a-f]{12})_[0-9a-f]{48}")

type KeyLookup = Callable[[str], Access | None]


@dataclass(frozen=True)
class Keys:
    """The keys of the settings, and where to look up those that were made since.

    With none in the settings, anyone may do anything; servers then listen on this machine only.
    """

    read_write: SecretStr
    read_only: SecretStr | None = None
    look_up: KeyLookup | None = None

    def __bool__(self) -> bool:
        return bool(self.read_write or self.read_only)

    def grants_everything(self, authorization: str) -> bool:
        """As far as the settings tell, which takes no time."""
        return not self or _holds(self.read_write, authorization.removeprefix("Bearer "))

    def access(self, authorization: str) -> Access:
        if self.grants_everything(authorization):
            return Access()
        key = authorization.removeprefix("Bearer ")
        if self.read_only and _holds(self.read_only, key):
            return Access(may_write=False)
        if self.look_up and (access := self.look_up(key)):
            return access
        problem = "this API key is not valid" if key else "this server needs an API key"
        raise ServiceError(Reason.KEY_REQUIRED, problem)


def _holds(keys: SecretStr, key: str) -> bool:
    shown = key.encode(errors="replace")
    return any(
        hmac.compare_digest(shown, known) for known in keys.get_secret_value().encode().split()
    )
