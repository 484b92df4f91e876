"""When background work should next look at a collection."""

import time

LONGEST_PAUSE_SECONDS = 10


class PollSchedule:
    """The longer a collection has been idle, the less often, so that idle ones cost little."""

    def __init__(self) -> None:
        self._last_look: dict[str, float] = {}

    def is_due(self, collection_id: str, changed_at: float) -> bool:
        """If so, this counts as a look. `changed_at` is on the monotonic clock."""
        now, last = time.monotonic(), self._last_look.get(collection_id)
        if last is not None and now - last < min((now - changed_at) / 2, LONGEST_PAUSE_SECONDS):
            return False
        self._last_look[collection_id] = now
        return True

    def keep_only(self, collection_ids: set[str]) -> None:
        self._last_look = {
            each: at for each, at in self._last_look.items() if each in collection_ids
        }
